"""The inputs and command lines whose results a release fixed. `record.py` writes what a release makes of them."""

import base64
import contextlib
import hashlib
import io
import os
import shlex
import shutil
import struct
import sys
import tempfile
import zipfile
import zlib
from pathlib import Path

from protoloupe.cli.main import main

PROJECT = Path(__file__).parent.parent.parent
RECORDED = Path(__file__).with_name("commands.json")

# Repeats, a split message, packed and unpacked runs, a group, a closed enum's unknown value, and an extension.
TWO = bytes.fromhex(
    "0801 0802 1203e4b8ad 1a020807 1a03120161 22030102 03 2004 2803 350000c03f 39000000000000f8ff 43 0805 120178 44"
    "4802 4807 5203010902 5801 60ffffffffffffffffff01 6807 720300ff41 8201020801 820103120162 8a010408051001"
    "950107000000 9a01020809 a501 0000803f a00605"
)
THREE_TEXT = """\
# A comment that an edit keeps.
id: 7
display_name: "Ada \\"L\\"\\n"  # who
counts { key: "b" value: 2 }
counts { key: "a" value: 1 }
ratio: 0.1
word: "=1+1"
children { id: 1 tags: ["x", "y"] mood: CALM }
children { id: 2 samples: [1e-5, -inf, 1e22] blob: "\\000\\377" }
children { id: 3 child { flag: true } level: 0 }
deltas: [-1, 2, -3]
by_id { key: -5 value { stamp: -9007199254740993 } }
payload { [type.googleapis.com/kitchen.Three] { id: 9 } }
created { seconds: 1772366400 nanos: 5000000 }
timeout { seconds: -1 nanos: -500000000 }
details { fields { key: "theme" value { string_value: "dark" } } }
nickname { value: "al" }
"""
RECORDS = [b"\x08%c\x12\x03ro%c\x62\x01t" % (n, 96 + n) for n in range(1, 6)]

TWO_OPTIONS = "-s protos -t kitchen.Two"
THREE_OPTIONS = "-s protos -t kitchen.Three"
TYPED = [
    "classifier.onnx",
    "cut-off.onnx",
    "reviews.tfrecord",
    "response.b64",
    f"two.bin {TWO_OPTIONS}",
    "two.bin --raw",
    f"three.txtpb {THREE_OPTIONS}",
    f"rows.delimited.gz {THREE_OPTIONS}",
]
WRAPPED = ["rows.u32", "rows.grpc", "rows.jsonl", "row.zlib", "row.zip", "row.hex", "row.b64", "row.confluent"]
FOR_EACH_TYPED = [
    "show {}",
    "show {} --depth 1",
    "get {} ''",
    "check {}",
    "identify {}",
    "identify {} --json",
    "convert {} --to text",
    "convert {} --to text --lossy",
    "convert {} --to json",
    "convert {} --to json --lossy",
    "convert {} --to binary -o out",
    "sizes {}",
    "sizes {} --depth 1 --top 2",
    "table {}",
    "table {} --to jsonl",
    "find {} e",
    "find {} 1 --number",
    "repair {} -o out",
]
OTHERS = f"""
get classifier.onnx graph.node[-1]
get classifier.onnx graph.node[0].input
get classifier.onnx graph.initializer[1].raw_data --binary
get classifier.onnx 7.1[0].4:string
get classifier.onnx graph.nod
get classifier.onnx graph.node[9]
get classifier.onnx model_version
get classifier.onnx producer_name --max-unpacked 1M --container none -t onnx.ModelProto
get rows.delimited.gz [0].id --max-unpacked 10
get missing.bin 1
get response.b64 [0].4.1:double
get two.bin (kitchen.extra) {TWO_OPTIONS}
get two.bin packed {TWO_OPTIONS}
get two.bin shades {TWO_OPTIONS}
get two.bin shade_by_id[5] {TWO_OPTIONS}
get two.bin weight {TWO_OPTIONS}
get two.bin 1[0] -s protos/kitchen2.proto -I protos -t Two
get three.txtpb counts {THREE_OPTIONS}
get three.txtpb payload.id {THREE_OPTIONS}
get three.txtpb children {THREE_OPTIONS}
show three.txtpb 'by_id[-5]' {THREE_OPTIONS}
set classifier.onnx graph.node[0].name longer graph.node[+].op_type Relu -o out
set classifier.onnx ir_version x -o out
set classifier.onnx doc_string --from-file row.hex -o out
set classifier.onnx ir_version 9 --in-place
set two.bin id -3 packed[+] 300 code 1 child 'id: 8' weight -inf -o out {TWO_OPTIONS}
set two.bin 30:float 1.5 -o out --raw
set three.txtpb id 8 'counts["c"]' 3 children[+].id 4 created 2020-01-01T00:00:00Z -o - {THREE_OPTIONS}
set reviews.tfrecord '[1].features.feature["stars"].int64_list.value[0]' 300 -o out
delete two.bin id child packed[0] -o out {TWO_OPTIONS}
delete three.txtpb children[1] 'counts["a"]' -o - {THREE_OPTIONS}
delete reviews.tfrecord [0] --in-place
convert classifier.onnx --to binary --wrap base64,delimited
convert rows.jsonl --to binary -o out {THREE_OPTIONS}
find classifier.onnx GEMM -i -w --text
find classifier.onnx 'hid+en$' --regex --under graph.node
find classifier.onnx FLOAT --enum
find classifier.onnx op_type --field
find classifier.onnx '47 65' --hex
find classifier.onnx absent --unpack
find classifier.onnx hidden --replace inner -o out
diff classifier.onnx classifier.onnx
diff three.txtpb other.txtpb {THREE_OPTIONS}
diff three.txtpb other.txtpb --values-only --exit-zero {THREE_OPTIONS}
sizes classifier.onnx graph.initializer[0]
tensor classifier.onnx
tensor classifier.onnx graph.initializer[0]
tensor classifier.onnx graph.initializer[1].raw_data --dtype int16 --shape 8,8
tensor classifier.onnx graph.initializer[1] --to-npy out
tensor classifier.onnx graph.initializer[1] --from-npy ones.npy -o out
table classifier.onnx graph.initializer -o out
table three.txtpb children --to csv {THREE_OPTIONS}
schema protos/kitchen2.proto
schema protos -o out
schema --infer two.bin
schema --infer response.b64
"""
COMMANDS = [
    *(command.format(file) for file in TYPED for command in FOR_EACH_TYPED),
    *(f"identify {file} {THREE_OPTIONS}" for file in WRAPPED),
    *(f"show {file} {THREE_OPTIONS}" for file in WRAPPED),
    *(f"set {file} {'[1].' if 'rows' in file else ''}id 300 -o out {THREE_OPTIONS}" for file in WRAPPED),
    *OTHERS.strip().splitlines(),
]


def write_inputs(folder):
    shutil.copytree(PROJECT / "resources" / "samples", folder, dirs_exist_ok=True)
    (folder / "protos").mkdir()
    for name in ("kitchen2.proto", "kitchen3.proto"):
        shutil.copy(PROJECT / "tests" / "protos" / name, folder / "protos")
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as members:
        members.writestr(zipfile.ZipInfo("notes.txt"), "notes")
        members.writestr(zipfile.ZipInfo("row.pb"), RECORDS[0])
    header = b"{'descr': '<f4', 'fortran_order': False, 'shape': (32,), }".ljust(117) + b"\n"
    files = {
        "two.bin": TWO,
        "three.txtpb": THREE_TEXT.encode(),
        "other.txtpb": THREE_TEXT.replace("id: 2", "id: 20").replace('"b"', '"z"').replace("ratio: 0.1", "").encode(),
        "rows.delimited.gz": zlib.compress(b"".join(bytes([len(each)]) + each for each in RECORDS), 9, wbits=31),
        "rows.u32": b"".join(struct.pack("<I", len(each)) + each for each in RECORDS),
        "rows.grpc": b"".join(struct.pack(">BI", 0, len(each)) + each for each in RECORDS),
        "rows.jsonl": b'{"id": 1, "displayName": "a"}\r\n{"id": 2, "tags": ["t"]}\r\n',
        "row.zlib": zlib.compress(RECORDS[0], 0),
        "row.zip": archive.getvalue(),
        "row.hex": RECORDS[0].hex(" ").encode() + b"\n",
        "row.b64": base64.b64encode(RECORDS[0]),
        "row.confluent": b"\0\0\0\0\x2a\0" + RECORDS[0],
        "ones.npy": b"\x93NUMPY\x01\0" + struct.pack("<H", len(header)) + header + struct.pack("<f", 1) * 32,
    }
    for name, data in files.items():
        (folder / name).write_bytes(data)


def outcome(command):
    """The status, the standard output, and the files that the command wrote."""
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        folder = Path(scratch)
        write_inputs(folder)
        before = _contents(folder)
        out = io.TextIOWrapper(io.BytesIO(), "utf-8")
        with contextlib.redirect_stdout(out), open(os.devnull, "w") as nowhere, contextlib.redirect_stderr(nowhere):
            status = main(shlex.split(command))
            sys.stdout.flush()
        written = {name: _short(data) for name, data in _contents(folder).items() if before.get(name) != data}
    return {"status": status, "output": _short(out.buffer.getvalue()), "files": written}


def _contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def _short(data):
    """Short text stands as it is, so that a failure shows what changed."""
    with contextlib.suppress(UnicodeDecodeError):
        if len(data) < 2000 and b"\0" not in data:
            return data.decode()
    return "sha256:" + hashlib.sha256(data).hexdigest()
