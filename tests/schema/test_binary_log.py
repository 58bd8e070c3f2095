"""The messages in gRPC's binary log take their types from their calls' methods."""

from google.protobuf.message_factory import GetMessageClass

from protoloupe.schema.registry import Registry
from tests.containers.sources.recordings import HELLO, opened, text

ENTRY = "grpc.binarylog.v1.GrpcLogEntry"


def log(*entries):
    kind = GetMessageClass(Registry().lookup(ENTRY))
    made = [kind(call_id=call, type=event, **fields).SerializeToString() for call, event, fields in entries]
    return b"".join(len(each).to_bytes(4) + each for each in made)


def test_each_message_has_the_type_of_its_own_call():
    data = log(
        (9, 4, {"message": {"data": text("before the log")}}),
        (1, 1, {"client_header": {"method_name": HELLO}}),
        (2, 1, {"client_header": {"method_name": "/other.Service/Get"}}),
        (1, 3, {"message": {"data": text("Ada")}}),
        (2, 3, {"message": {"data": text("other")}}),
        (1, 4, {"message": {"data": text("Hello")}}),
        (1, 4, {"message": {"data": text("Hello")[:3]}, "payload_truncated": True}),
        (1, 6, {"trailer": {"status_details": b"\x08\x05"}}),
        (1, 1, {"client_header": {"method_name": "/after.Restart/Get"}}),
        (1, 3, {"message": {"data": text("again")}}),
    )
    expected = {0: None, 3: "HelloRequest", 4: None, 5: "HelloReply", 6: None, 9: None}
    for order in (sorted(expected), sorted(expected, reverse=True)):
        document = opened(data, type_name=ENTRY)
        types = {at: document.node(f"[{at}].message.data").descriptor for at in order}
        assert {at: each and each.name for at, each in types.items()} == expected
    assert document.node("[7].trailer.status_details.code").value == 5
    document.set("[3].message.data.name", "Bob")
    assert document.to_rope().read() == data.replace(b"Ada", b"Bob")
    assert opened(data, typed=False, type_name=ENTRY).node("[3].message.data").value == text("Ada")
