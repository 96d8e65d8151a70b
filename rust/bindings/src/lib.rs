//! `aiekit._native`: converts arguments, releases the GIL and maps errors.

mod configuration;
mod containers;
mod design;
mod device;
#[cfg(target_os = "linux")]
mod huge_pages;
mod kernel;
mod shuffle;
mod txn;

use pyo3::prelude::*;

type Fill = fn(&Bound<'_, PyModule>) -> PyResult<()>;

/// Each area of the core is a submodule, with a stub of the same name.
const SUBMODULES: &[(&str, Fill)] = &[
    ("configuration", configuration::fill),
    ("containers", containers::fill),
    ("design", design::fill),
    ("device", device::fill),
    ("kernel", kernel::fill),
    ("shuffle", shuffle::fill),
    ("txn", txn::fill),
];

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    let py = module.py();
    #[cfg(target_os = "linux")]
    aiekit_core::txn::buffers::ON_LARGE.get_or_init(|| huge_pages::advise);
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    let imported = py.import("sys")?.getattr("modules")?;
    for &(name, fill) in SUBMODULES {
        let path = format!("aiekit._native.{name}");
        let submodule = PyModule::new(py, &path)?;
        fill(&submodule)?;
        submodule.delattr("__all__")?;
        module.add(name, &submodule)?;
        // An extension is not a package, so `import` finds its submodules only here.
        imported.set_item(path, submodule)?;
    }
    // The stubs say what there is.
    module.delattr("__all__")
}
