"""A packet capture as a source of messages."""

from protoloupe.containers.protocols import Context, Problem, Unwrapped
from protoloupe.containers.sources.calls.call import Recording
from protoloupe.containers.sources.calls.entries import open_recording
from protoloupe.containers.sources.capture import packets
from protoloupe.containers.sources.capture.connection import HttpConnection
from protoloupe.containers.sources.capture.segments import read_segments
from protoloupe.containers.sources.capture.tcp import Reassembler
from protoloupe.containers.sources.listing import MessageSource
from protoloupe.storage.rope import Rope


class Pcap(MessageSource):
    """A pcap or pcapng file. It is read-only."""

    title = "a packet capture"

    def score(self, data: Rope) -> float:
        return float(packets.is_capture(data))

    def unwrap(self, data: Rope, context: Context) -> Unwrapped:
        recording = Recording(context)
        reassembler = Reassembler(lambda key: HttpConnection(recording, likely_client=int(key[-4:-2] < key[-2:])))
        try:
            reassembler.read(read_segments(packets.read_packets(data), recording))
        except packets.DamagedCapture as error:
            recording.problems.append(Problem(str(error)))
        reassembler.finish()
        return open_recording(self, recording, by_time=True)
