"""Bytes as languages, debuggers, databases and tools print them, each as a function from the bytes to the text."""

import base64
import json
import re
from urllib.parse import quote


def joined(data, form="{}", gap=", ", *, signed=False):
    return gap.join(form.format(byte - 256 * (signed and byte > 127)) for byte in data)


def numbered(data, form, gap, first=0):
    return gap.join(form.format(at, byte) for at, byte in enumerate(data, first))


def in_columns(data):
    return ",\n  ".join(joined(data[at : at + 6], "{:3}") for at in range(0, len(data), 6))


def b64(data):
    return base64.b64encode(data).decode()


def escaped(data, form="\\x{:02x}"):
    return "".join("\\n" if byte == 10 else chr(byte) if 32 <= byte < 127 else form.format(byte) for byte in data)


def grpc_frame(data):
    return b"\0" + len(data).to_bytes(4, "big") + data


def for_cmd(text):
    return '^"' + re.sub(r"[^a-zA-Z0-9\s_\-:=+~'/.,?;()*`]|(?<=%)\w", r"^\g<0>", text).replace("\n", "^\n\n") + '^"'


MESSAGE = b"\x0a\x03Ada\x10\x96\x01\x18\xfb\xff\xbf\x01"
UNICODE = "\\u{:04x}"
OCTAL = "\\{:03o}"
UPPER = "\\x{:02X}"
CURL = "curl 'https://example.com/a.B/Get' \\\n  -H 'x-request-id: 4bf92f3577b34da6a3ce929d0e0e4736' \\\n  --data-raw "
CMD = 'curl ^"https://example.com/a.B/Get^" ^\n  -H ^"accept: */*^" ^\n  --data-raw '

NOTATIONS = {
    "Go %v": lambda d: f"[{joined(d, gap=' ')}]",
    "Go %#v": lambda d: f"[]byte{{{joined(d, '{:#x}')}}}",
    "Go array": lambda d: f"[{len(d)}]uint8{{{joined(d, '{:#x}')}}}",
    "Go struct": lambda d: f"&{{Key:[] Value:[{joined(d, gap=' ')}] Offset:17}}",
    "Go conversion": lambda d: f'[]byte("{escaped(d)}")',
    "Delve": lambda d: f"[]uint8 len: {len(d)}, cap: 64, [{joined(d, gap=',')}]",
    "Java toString": lambda d: f"[{joined(d, signed=True)}]",
    "Java source": lambda d: f"byte[] body = {{{joined(d, '(byte) 0x{:02X}')}}};",
    "Java casts": lambda d: "new byte[] {" + ", ".join(f"{'(byte) ' * (b > 127)}{b}" for b in d) + "}",
    "jshell": lambda d: f"$1 ==> byte[{len(d)}] {{ {joined(d, signed=True)} }}",
    "Kotlin": lambda d: f"byteArrayOf({joined(d, signed=True)})",
    "Kotlin hex": lambda d: "byteArrayOf(" + ", ".join(f"0x{b:02x}{'.toByte()' * (b > 127)}" for b in d) + ")",
    "Scala": lambda d: f"val res0: Array[Byte] = Array({joined(d, signed=True)})",
    "Node Buffer": lambda d: f"<Buffer {d.hex(' ')}>",
    "Node object": lambda d: f"{{ id: 7, body: <Buffer {d.hex(' ')}> }}",
    "Node Uint8Array": lambda d: f"Uint8Array({len(d)}) [\n  {in_columns(d)}\n]",
    "Node nested": lambda d: f"{{\n  b: Uint8Array({len(d)}) [\n  {in_columns(d)}\n] }}",
    "Node string": lambda d: f"{{\n  s: `{escaped(d, UPPER)}`\n}}",
    "Node ArrayBuffer": lambda d: f"ArrayBuffer {{\n [Uint8Contents]: <{d.hex(' ')}>,\n byteLength: {len(d)} }}",
    "Chrome": lambda d: f"Uint8Array({len(d)}) [{joined(d)}, buffer: ArrayBuffer({len(d)}), byteLength: {len(d)}]",
    "Buffer as JSON": lambda d: f'{{"type":"Buffer","data":[{joined(d, gap=",")}]}}',
    "Uint8Array as JSON": lambda d: json.dumps(dict(enumerate(d)), separators=(",", ":")),
    "JavaScript source": lambda d: f"new Uint8Array([{joined(d)}])",
    "Buffer.from": lambda d: f"Buffer.from('{d.hex()}', 'hex')",
    "Python bytes": repr,
    "Python bytearray": lambda d: repr(bytearray(d)),
    "NumPy": lambda d: f"array([{joined(d)}], dtype=uint8)",
    "TensorFlow": lambda d: f"<tf.Tensor: shape=(), dtype=string, numpy={d!r}>",
    "Rust {:?}": lambda d: f"Ok([{joined(d)}])",
    "Rust {:02X?}": lambda d: f"[{joined(d, '{:02X}')}]",
    "Rust {:x?}": lambda d: f"[src/main.rs:9] buf = [{joined(d, '{:x}')}]",
    "Rust source": lambda d: f"let buf: [u8; {len(d)}] = [{joined(d, '{}u8')}];",
    "Rust Bytes": lambda d: f'Frame {{ data: b"{escaped(d)}" }}',
    "xxd -i": lambda d: f"unsigned char m[] = {{\n  {joined(d, '0x{:02x}')}\n}};\nunsigned int m_len = {len(d)};",
    "gdb print": lambda d: f'$1 = "{escaped(d, OCTAL)}"',
    "gdb print/x": lambda d: f"$2 = {{{joined(d, '{:#x}')}}}",
    "C# BitConverter": lambda d: d.hex("-").upper(),
    "C# source": lambda d: f"new byte[{len(d)}] {{ {joined(d, '0x{:02X}')} }}",
    "Visual Studio": lambda d: f"{{byte[{len(d)}]}}\n    " + numbered(d, "[{}]: {}", "\n    "),
    "F#": lambda d: f"[|{joined(d, '{}uy', '; ')}|]",
    "Swift": lambda d: f"Data([{joined(d, '0x{:02x}')}])",
    "NSData": lambda d: f"{{length = {len(d)}, bytes = 0x{d.hex()}}}",
    "Ruby": lambda d: f'=> "{escaped(d, UPPER)}"',
    "Ruby binary": lambda d: f'"{escaped(d, UPPER)}".b',
    "PHP print_r": lambda d: "Array\n(\n    " + numbered(d, "[{}] => {}", "\n    ", 1) + "\n)",
    "PHP var_dump": lambda d: f"array({len(d)}) {{\n  " + numbered(d, "[{}]=>\n  int({})", "\n  ", 1) + "\n}",
    "PHP source": lambda d: f"hex2bin('{d.hex()}')",
    "Erlang": lambda d: f"<<{joined(d, gap=',')}>>",
    "Erlang term": lambda d: f"{{ok,<<{joined(d, gap=',')}>>}}",
    "Elixir hex": lambda d: f"<<{joined(d, '0x{:X}')}>>",
    "Dart": lambda d: f"Uint8List.fromList([{joined(d)}])",
    "Julia": lambda d: f"UInt8[{joined(d, '0x{:02x}')}]",
    "R": lambda d: f"[1] {d.hex(' ')}",
    "PostgreSQL": lambda d: f"'\\x{d.hex()}'::bytea",
    "PostgreSQL E": lambda d: f"E'\\\\x{d.hex()}'",
    "psql": lambda d: f" id | body\n----+-----\n  1 | \\x{d.hex()}\n(1 row)",
    "psql escape": lambda d: " body\n-----\n " + escaped(d, OCTAL).replace("\\n", "\\012") + "\n(1 row)",
    "MySQL": lambda d: f"+----+\n| 0x{d.hex().upper()} |\n+----+",
    "SQLite": lambda d: f"X'{d.hex().upper()}'",
    "SQL INSERT": lambda d: f"INSERT INTO t VALUES(1,x'{d.hex()}');",
    "mongo": lambda d: f'BinData(0,"{b64(d)}")',
    "mongosh": lambda d: f"{{ _id: ObjectId('65f1c0de8a1b2c3d4e5f6a7b'), b: Binary.createFromBase64('{b64(d)}', 0) }}",
    "MongoDB JSON": lambda d: json.dumps({"$binary": {"base64": b64(d), "subType": "00"}}),
    "redis-cli": lambda d: f'127.0.0.1:6379> mget user:1\n1) "{escaped(d)}"',
    "percent": lambda d: quote(b64(d), safe=""),
    "percent bytes": lambda d: quote(d, safe=""),
    "URL": lambda d: f"app://x?v=2&data={quote(b64(d), safe='')}&lang=en#top",
    "URL path": lambda d: f"https://example.com/v1/{base64.urlsafe_b64encode(d).decode().rstrip('=')}/view",
    "URL escaped twice": lambda d: f"https://example.com/results?sp={quote(quote(b64(d), safe=''))}",
    "form": lambda d: f"id=7&payload={quote(b64(d), safe='')}",
    "data URI": lambda d: f"data:application/x-protobuf;base64,{b64(d)}",
    "header": lambda d: f"grpc-status-details-bin: {b64(d).rstrip('=')}",
    "headers": lambda d: f"grpc-status: 3\r\ngrpc-status-details-bin: {b64(d).rstrip('=')}\r\nvary: Origin",
    "log": lambda d: f"2024-05-01T10:08:01Z INFO [worker-1] id=0800 payload={b64(d)} took 1001 ms",
    "log in colour": lambda d: f"\x1b[32mINFO\x1b[0m body=\x1b[1m{b64(d)}\x1b[0m",
    "log of hex": lambda d: f"May  1 10:08:01 host app[812]: received {d.hex()} from 10.0.0.8",
    "log of pairs": lambda d: f"10:08:01 rx: {d.hex(' ').upper()} (ok)",
    "log of a URL": lambda d: f'10.0.0.8 - - "GET /t?d={quote(b64(d), safe="")} HTTP/1.1" 200 12',
    "log as JSON": lambda d: json.dumps({"level": "info", "msg": f"got {d!r}"}),
    "JSON": lambda d: json.dumps({"message": {"data": b64(d), "messageId": "2070443601311540"}}, indent=2),
    "JSON by PHP": lambda d: json.dumps({"blob": b64(d)}).replace("/", "\\/"),
    "JSON by Gson": lambda d: json.dumps({"blob": b64(d)}).replace("=", "\\u003d"),
    "XML": lambda d: f'<?xml version="1.0"?>\n<reply id="7"><body>{b64(d)}</body></reply>',
    "YAML": lambda d: f"kind: Secret\ndata:\n  state: {b64(d)}",
    "cURL": lambda d: f"{CURL}$'{escaped(d, UNICODE)}'",
    "cURL by Firefox": lambda d: f"{CURL}$'{escaped(d)}'",
    "cURL of gRPC-web": lambda d: f"{CURL}$'{escaped(grpc_frame(d), UNICODE)}' \\\n  --compressed",
    "cURL of gRPC-web text": lambda d: f"{CURL}'{b64(grpc_frame(d))}'",
    "cURL for cmd": lambda d: CMD + for_cmd(d.decode("latin-1")),
    "cURL of text for cmd": lambda d: CMD + for_cmd(b64(grpc_frame(d))),
    "fetch": lambda d: f'fetch("/a.B/Get", {{\n  "body": "{escaped(d, UNICODE)}",\n  "method": "POST"\n}});',
}
