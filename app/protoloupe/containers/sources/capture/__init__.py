"""Packet captures: from pcap and pcapng, through TCP, HTTP/2 and HTTP/1.1, to calls."""
