"""Write the workloads with Google's runtime: `python -m tests.benchmarks.workloads FOLDER SCALE`."""

import gzip
import random
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import numpy
from google.protobuf import descriptor_pb2, json_format, proto, text_format

from protoloupe.containers.framings.tfrecord import TFRecord
from protoloupe.storage.rope import Rope
from tests.support import oracle_class

HERE = Path(__file__).parent
RARE = "a-rare-name"


def new(type_name, /, **fields):
    return oracle_class(f"bench.{type_name}", HERE)(**fields)


def weights(scale):
    model, generator = new("Model", ir_version=9, producer="bench"), numpy.random.default_rng(1)
    for layer in range(max(round(5000 * min(scale * 10, 1)), 2)):
        inputs = [f"x{layer}", f"w{layer % 400}"]
        model.graph.node.add(input=inputs, output=[f"x{layer + 1}"], name=f"n{layer}", op_type="Gemm", ints=[1, layer])
    floats = round(scale * 2**30 / 1600)
    for tensor in range(400 if floats else 1):
        data = generator.random(floats, numpy.float32).tobytes()
        model.graph.initializer.add(dims=[floats], data_type=1, name=f"w{tensor}", raw_data=data)
    return model


def records(scale):
    message, below = new("Records", title="bench"), random.Random(2).randrange
    count = max(round(2_000_000 * scale), 3)
    for serial in range(count):
        message.record.add(
            id=serial,
            name=RARE if serial == count * 2 // 3 else f"user-{below(2**32):08x}",
            time=1_700_000_000_000 + serial,
            level=below(4),
            score=below(1000) / 1000,
            ok=bool(below(2)),
            delta=below(-1000, 1000),
            tags=["alpha", "eu-west"],
            codes=[1, 200, below(70_000)],
            meta={"host": f"host-{below(997)}", "pid": below(32768), "where": {"lat": below(90), "lon": below(180)}},
        )
    return message


def packed(scale):
    count, generator = max(round(50_000_000 * scale), 3), numpy.random.default_rng(3)
    widths = generator.integers(1, 5, count, numpy.uint32)  # of 1 to 4 bytes, in no order
    ints = generator.integers(0, 2**28, count, numpy.uint32) >> 7 * (4 - widths)
    return new("Packed", ints=ints, floats=generator.random(count, numpy.float32))


def unpacked(scale):
    data = numpy.random.default_rng(4).random(max(round(10_000_000 * scale), 3), numpy.float32)
    return new("Unpacked", name="conv1", blob={"data": data})


def counts(scale):
    return new("Counts", counts={f"key-{serial}": serial for serial in range(max(round(1_000_000 * scale), 3))})


def write_texts(folder, scale):
    """A tenth of the records, which is 60 MB of text format."""
    log = records(scale / 10)
    (folder / "records.txtpb").write_text(text_format.MessageToString(log))
    (folder / "records.json").write_text(json_format.MessageToJson(log, indent=1))
    with (folder / "records.jsonl").open("w") as lines:
        lines.writelines(json_format.MessageToJson(record, indent=None) + "\n" for record in log.record)


def write_examples(path, scale):
    below, framing = random.Random(5).randrange, TFRecord()
    with path.open("wb") as stream:
        for serial in range(max(round(500_000 * scale), 3)):
            features = {
                "label": {"int64_list": {"value": [below(10)]}},
                "id": {"bytes_list": {"value": [b"example-%d" % serial]}},
                "tokens": {"int64_list": {"value": [below(30_000) for _ in range(8)]}},
                "embedding": {"float_list": {"value": [below(1000) / 1000 for _ in range(8)]}},
            }
            record = new("Example", features={"feature": features}).SerializeToString()
            stream.write(record.join(framing.envelope(Rope(record), None, None)))


def write_sources(folder, records, scale):
    blobs = [record.SerializeToString() for record in records[: max(round(200_000 * scale), 3)]]
    for name, pack in (("records.db", bytes), ("gzipped.db", gzip.compress)):
        (folder / name).unlink(missing_ok=True)
        with closing(sqlite3.connect(folder / name)) as database, database:
            database.execute("CREATE TABLE events (id INTEGER PRIMARY KEY, kind TEXT, body BLOB)")
            database.executemany("INSERT INTO events (kind, body) VALUES ('event', ?)", zip(map(pack, blobs)))
    (folder / "samples").mkdir(exist_ok=True)
    for number, blob in enumerate(blobs[: max(round(5000 * scale), 3)]):
        (folder / "samples" / f"{number:05}.bin").write_bytes(blob)


def write_all(folder, scale):
    def write(name, message):
        (folder / f"{name}.pb").write_bytes(message.SerializeToString())

    folder.mkdir(parents=True, exist_ok=True)
    model = weights(scale)
    write("weights", model)
    model.graph.initializer[len(model.graph.initializer) // 2].name = "renamed"
    write("weights-edited", model)
    del model
    log = records(scale)
    write("records", log)
    with (folder / "stream.pb").open("wb") as stream:
        for record in log.record:
            proto.serialize_length_prefixed(record, stream)
    (folder / "stream.gz").write_bytes(gzip.compress((folder / "stream.pb").read_bytes(), 6))
    write_sources(folder, log.record, scale)
    log.record[len(log.record) // 2].name = "renamed"
    write("records-edited", log)
    write_examples(folder / "examples.pb", scale)
    write("packed", packed(scale))
    write("unpacked", unpacked(scale))
    write("map", counts(scale))
    write_texts(folder, scale)
    schema = descriptor_pb2.FileDescriptorSet()
    log.DESCRIPTOR.file.CopyToProto(schema.file.add())
    (folder / "bench.binpb").write_bytes(schema.SerializeToString())  # last: it marks the folder as whole


if __name__ == "__main__":
    write_all(Path(sys.argv[1]), float(sys.argv[2]))
