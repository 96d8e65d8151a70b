"""The one device that all the steps run on."""

from collections.abc import Sequence

from aiekit import hw
from aiekit.containers.link.errors import LinkError, mistake, within
from aiekit.containers.link.kernels import Kernel, place_of


def family_of(kernels: Sequence[Kernel]) -> str:
    """Only a stream names it: no field of an xclbin or a PDI does."""
    family = None
    for kernel in kernels:
        if not (kernel.steps or kernel.only_loads):
            raise LinkError(f"{kernel.name} has no steps, so there is nothing to link")
        for number, step in enumerate(kernel.steps, 1):
            own = step.stream.family
            family = family or own
            if own is None or own != family:
                generation = step.stream.stream.header.dev_gen
                fault = (
                    f"{own}, but the first is for {family}" if own else f"generation {generation}"
                )
                with within(place_of(kernel, kernels)):
                    raise mistake(number, "stream", f"is for {fault}; set device if a header lies")
    assert family is not None
    return family


def narrowest(family: str, columns: int) -> hw.Device:
    fitting = [it for it in hw.DEVICES.values() if it.family == family and it.cols >= columns]
    if not fitting:
        raise LinkError(f"an input is {columns} columns wide, which no {family} is")
    return min(fitting, key=lambda each: each.cols)
