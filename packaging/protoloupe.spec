# PyInstaller's recipe, for packaging/bundle.sh. It bundles the installed package, not the checkout.
import runpy
import shutil
from importlib.util import find_spec
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_submodules

from protoloupe.schema import standard_imports

# Commands and parts of the window are imported by name, and .proto files are found beside their packages.
modules = [*collect_submodules("protoloupe"), "ml_dtypes", "google.api.annotations_pb2", "grpc_tools.grpc_version"]
site_packages = Path(find_spec("grpc_tools").origin).parents[1]
data = collect_data_files("protoloupe")
data += [(path, str(Path(path).parent.relative_to(site_packages))) for path in standard_imports.paths().values()]

analysis = Analysis(
    [find_spec("protoloupe.__main__").origin],
    hiddenimports=modules,
    datas=data,
    # Nothing here needs them, and readline's licence would bind the whole bundle.
    excludes=["readline", "setuptools", "tkinter"],
)
program = EXE(PYZ(analysis.pure), analysis.scripts, exclude_binaries=True, name="protoloupe")
bundle = COLLECT(program, analysis.binaries, analysis.datas, name="protoloupe")

shutil.copy(Path(SPECPATH, "../LICENSE"), bundle.name)
gather = runpy.run_path(str(Path(SPECPATH, "licences.py")))["gather"]
gather([Path(source) for _, source, _ in [*analysis.pure, *analysis.binaries]], Path(bundle.name, "licences"))
