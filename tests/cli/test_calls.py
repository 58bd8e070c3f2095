"""Finding a failed call, mending its request and copying it out, from the command line."""

from google.protobuf.descriptor_pb2 import FileDescriptorSet

from tests.containers.sources.recordings import WEB_END, frame, greet_file, har, har_entry, text

WEB = "application/grpc-web"


def test_a_failed_call_is_found_mended_and_copied(cli, tmp_path):
    (tmp_path / "greet.binpb").write_bytes(FileDescriptorSet(file=[greet_file()]).SerializeToString())
    refusal = frame(b"grpc-status:5\r\ngrpc-message:who?\r\n", 0x80)
    (tmp_path / "calls.har").write_bytes(
        har(
            har_entry(WEB, frame(text("Ada")), frame(text("Hello")) + WEB_END),
            har_entry(WEB, frame(text("x" * 200)), refusal),
            har_entry(WEB, frame(text("Adaa")), refusal),
        )
    )

    def run(command, *arguments):
        outcome = cli(command, "calls.har", *arguments, "-s", "greet.binpb")
        assert outcome.status == 0, outcome.err
        return outcome

    shown = run("show")
    assert "[2]  (HelloRequest)  # Greeter/SayHello · request · NOT_FOUND: who?" in shown.out.splitlines()
    assert 'no message: "Greeter/SayHello · NOT_FOUND: who?; the request is lost' in shown.out
    assert "call 1" in shown.err
    assert run("get", "[*].name").out == "Ada\nAdaa\n"
    assert run("query", "SELECT _index, name, message FROM records WHERE _call = 2").out.endswith("\n2,Adaa,\n")
    run("set", "[*].name", "Bo", "--where", "_status = 'NOT_FOUND'", "--in-place")
    assert run("get", "[2]", "--json").out == '{"name": "Bo"}\n'
    assert run("get", "[2]", "--binary").out.encode() == text("Bo")
