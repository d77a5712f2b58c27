import subprocess


def test_neither_the_tests_nor_their_children_have_a_route_beyond_loopback():
    tables = ["/proc/net/route", "/proc/net/ipv6_route"]
    lines = subprocess.run(["cat", *tables], capture_output=True, text=True).stdout.splitlines()
    assert lines[0].startswith("Iface")
    assert [line for line in lines[1:] if not line.endswith(" lo")] == []
