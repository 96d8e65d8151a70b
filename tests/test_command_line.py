import aiekit


def test_version_is_the_packages(cli):
    assert cli("--version").stdout == f"aiekit, version {aiekit.__version__}\n"


def test_unknown_command_is_wrong_usage(cli):
    assert cli("frobnicate").returncode == 2
