# PyInstaller's recipe, for packaging/bundle.sh. It bundles the installed package, not the checkout.
import runpy
import shutil
from importlib.util import find_spec
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_submodules

from protoloupe.schema import standard_imports

# Commands and parts of the window are imported by name, and .proto files are found beside their packages.
modules = [*collect_submodules("protoloupe"), "ml_dtypes", "onnx", "google.api.annotations_pb2", "grpc_tools.grpc_version"]
modules += collect_submodules("nanoarrow")  # its compiled modules import one another
site_packages = Path(find_spec("grpc_tools").origin).parents[1]
data = collect_data_files("protoloupe")
data += collect_data_files("nanoarrow", include_py_files=True, includes=["_static_version.py"])  # it reads this as text
data += [(path, str(Path(path).parent.relative_to(site_packages))) for path in standard_imports.paths().values()]

analysis = Analysis(
    [find_spec("protoloupe.__main__").origin],
    hiddenimports=modules,
    datas=data,
    # Nothing here needs them, and readline's licence would bind the whole bundle.
    excludes=["readline", "setuptools", "tkinter", "zstandard.backend_cffi", "zstandard._cffi"],
)
program = EXE(PYZ(analysis.pure), analysis.scripts, exclude_binaries=True, name="protoloupe")
bundle = COLLECT(program, analysis.binaries, analysis.datas, name="protoloupe")

shutil.copy(Path(SPECPATH, "../LICENSE"), bundle.name)
gather = runpy.run_path(str(Path(SPECPATH, "licences.py")))["gather"]
held = [*analysis.scripts, *analysis.pure, *analysis.binaries, *analysis.datas]
gather([Path(source) for _, source, kind in held if kind != "SYMLINK"], Path(bundle.name, "licences"))
