"""What Protoloupe is measured against: `python baselines.py NAME ARGUMENT...`, in a folder of workloads."""

import os
import subprocess
import sys
import time
from pathlib import Path


def message_class(name):
    from google.protobuf import descriptor_pb2, message_factory

    files = descriptor_pb2.FileDescriptorSet.FromString(Path("bench.binpb").read_bytes()).file
    return message_factory.GetMessages(files)[f"bench.{name}"]


def parse(type_name, *paths):
    return [message_class(type_name).FromString(Path(path).read_bytes()) for path in paths]


def parse_each(type_name, path):
    parse_one, data, at = message_class(type_name).FromString, Path(path).read_bytes(), 0
    while at < len(data):
        size = data[at]  # every record of the workload is under 128 bytes
        parse_one(data[at + 1 : at + 1 + size])
        at += 1 + size


def count_matches(blobs):
    records = map(message_class("Record").FromString, blobs)
    print(sum(1 for record in records if record.level == 3 and record.score > 0.5))


def count_in_database(path):
    import gzip
    import sqlite3

    blobs = (blob for (blob,) in sqlite3.connect(path).execute("SELECT body FROM events"))
    count_matches(map(gzip.decompress, blobs) if path.startswith("gzip") else blobs)


def count_in_folder(path):
    count_matches(each.read_bytes() for each in sorted(Path(path).iterdir()))


def list_calls(path):
    options = ["-d", "tcp.port==50051,http2", "-Y", "grpc", "-T", "fields", "-e", "grpc.message_length"]
    subprocess.run(["tshark", "-r", path, *options], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)


def encode(type_name, path):
    options = ["--descriptor_set_in=bench.binpb", f"--encode=bench.{type_name}", "bench.proto"]
    with open(path, "rb") as text, open("out", "wb") as out:
        subprocess.run([sys.executable, "-m", "grpc_tools.protoc", *options], stdin=text, stdout=out, check=True)


def decode(type_name, path):
    from grpc_tools import protoc

    with open(path, "rb") as file:
        os.dup2(file.fileno(), 0)
    sys.exit(protoc.main(["protoc", "--descriptor_set_in=bench.binpb", f"--decode=bench.{type_name}", "bench.proto"]))


def set_quarter(source, target):
    (log,) = parse("Records", source)
    for record in log.record:
        if record.level == 0:
            record.name = "x"
    save(log, target)


def delete_quarter(source, target):
    (log,) = parse("Records", source)
    save(type(log)(title=log.title, record=[record for record in log.record if record.level != 0]), target)


def save(message, target):
    with open(target, "wb") as file:
        file.write(message.SerializeToString())
        file.flush()
        os.fsync(file.fileno())


def count_labels(path):
    from collections import Counter

    parse_one, data, at, counts = message_class("Example").FromString, Path(path).read_bytes(), 0, Counter()
    while at < len(data):
        end = at + 12 + int.from_bytes(data[at : at + 8], "little")  # a TFRecord's header, and after it a checksum
        counts[parse_one(data[at + 12 : end]).features.feature["label"].int64_list.value[0]] += 1
        at = end + 4
    print(counts)


def gunzip(path):
    import gzip

    with gzip.open(path) as file:
        while file.read(1 << 20):
            pass


def copy(source, target):
    subprocess.run(["cp", source, target], check=True)
    with open(target, "rb+") as file:
        os.fsync(file.fileno())


def statistics(path):
    import numpy

    with open(path, "rb") as file:  # the floats are the second and last field
        for _ in range(2):
            file.read(1)
            size = shift = 0
            for byte in iter(lambda: file.read(1)[0], None):
                size, shift = size | (byte & 127) << shift, shift + 7
                if byte < 128:
                    break
            start = file.seek(size, os.SEEK_CUR) - size
    values = numpy.fromfile(path, "<f4", offset=start)
    print(values.min(), values.max(), values.mean(dtype=float), numpy.isnan(values).sum(), numpy.isinf(values).sum())
    print(numpy.histogram(values, 64)[0])


def bare_window():
    from PySide6.QtWidgets import QApplication, QMainWindow

    class Window(QMainWindow):
        def paintEvent(self, event):
            print(time.perf_counter(), flush=True)
            os._exit(0)

    application = QApplication([])
    window = Window()
    window.show()
    application.exec()


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
