"""Range reads, downloads and the cache."""

import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from patchkit.errors import InputError, SurroundingsError
from patchkit.spec.load import default_target
from patchkit.wheels import ranges
from patchkit.wheels.cache import cache_root
from patchkit.wheels.store import WheelStore
from tests.support.index import serve_index

INIT = "demo/__init__.py"


def cached_files():
    return [path for path in cache_root().rglob("*") if path.is_file() and path.suffix != ".lock"]


def test_a_member_is_read_by_absolute_ranges_alone(index, pin, files):
    store = WheelStore()
    wheel = store.pinned(pin)
    assert wheel.read(INIT) == files[INIT]
    assert wheel.read("demo/absent.py") is None
    assert set(wheel.paths()) == set(files)
    assert all(re.fullmatch(r"bytes=\d+-\d+", request.range) for request in index.requests[1:])
    assert index.sent < pin.size / 10
    assert (store.traffic.requests, store.traffic.bytes) == (len(index.requests), index.sent)


def test_prefetch_joins_neighbours_and_leaps_over_binaries(index, wheel, files):
    sources = [path for path in wheel.paths() if path.endswith(".py")]
    requests, sent = len(index.requests), index.sent
    wheel.prefetch([*sources, "demo/absent.py"])
    assert [wheel.read(path) for path in sources] == [files[path] for path in sources]
    assert len(index.requests) - requests == 2
    assert index.sent - sent < 30_000


def test_runs_are_split_at_wide_gaps_and_at_their_longest():
    gap, run = ranges.GAP_BYTES, ranges.RUN_BYTES
    assert ranges.coalesce([range(gap + 1, gap + 2), range(1)]) == [range(gap + 2)]
    for apart in ([range(1), range(gap + 2, gap + 3)], [range(run), range(run, run + 1)]):
        assert ranges.coalesce(apart) == apart


def test_a_file_that_two_releases_share_is_fetched_once(index, wheel, files):
    wheel.read(INIT)
    index.publish(version="2.0", files=files)
    newer = WheelStore().release(default_target("demo"), "2.0")
    index.requests.clear()
    assert newer.read(INIT) == files[INIT]
    assert index.requests == []


@pytest.mark.parametrize("behaviour", ["ignored", "shifted", 404, 416, 501])
def test_without_proper_ranges_the_wheel_is_downloaded(index, wheel, files, behaviour):
    index.ranges = behaviour
    assert wheel.read(INIT) == files[INIT]
    assert index.requests[-1].range is None
    index.requests.clear()
    assert wheel.read("demo/middle.py") == files["demo/middle.py"]
    assert index.requests == []


def test_redirects_are_followed_without_the_credentials(index, wheel, files, monkeypatch):
    index.login = "me:secret"
    monkeypatch.setenv("UV_DEFAULT_INDEX", index.url.replace("//", "//me:secret@"))
    with serve_index(index.folder) as storage:
        index.files_url = storage.url.removesuffix("/simple")
        assert wheel.read(INIT) == files[INIT]
    assert {request.authorization for request in storage.requests} == {None}


@pytest.mark.parametrize("tampered", [False, True], ids=["with RECORD", "without RECORD"])
def test_a_wheel_that_changed_under_its_pin_is_never_read(index, pin, files, tampered):
    index.hashes = False
    other = {INIT: b"first = 2\n"}
    index.publish(files=files if tampered else files | other, tampered=other if tampered else {})
    with pytest.raises(SurroundingsError, match=f"not {pin.sha256}"):
        WheelStore().pinned(pin).read(INIT)
    assert not [path for path in cached_files() if path.suffix in (".whl", ".partial")]
    assert other[INIT] not in [path.read_bytes() for path in cached_files()]


def test_an_index_that_lists_another_hash_is_not_read_at_all(index, pin):
    index.publish()
    with pytest.raises(SurroundingsError, match=f"has sha256 .*, not {pin.sha256}"):
        WheelStore().pinned(pin).read(INIT)
    assert len(index.requests) == 1


def test_a_wrong_record_hash_is_laid_to_the_lock(pin):
    with pytest.raises(InputError, match="lock has a wrong record-sha256"):
        WheelStore().pinned(replace(pin, record_sha256="0" * 64)).read(INIT)


def test_a_wrong_size_only_costs_a_download(pin, files):
    assert WheelStore().pinned(replace(pin, size=pin.size - 9)).read(INIT) == files[INIT]


@pytest.mark.parametrize("fault", ["drops", "corruptions"])
def test_passing_faults_are_retried(index, pin, wheel, files, fault):
    index.failures = [503, 429]
    setattr(index, fault, 1)
    assert wheel.read(INIT) == files[INIT]
    assert index.sent < pin.size / 2
    setattr(index, fault, 2)
    assert wheel.file().read_bytes() == (index.folder / pin.wheel).read_bytes()


def test_a_dropped_download_resumes(index, pin, wheel):
    index.drops = 2
    wheel.file()
    assert index.sent < pin.size * 1.2


@pytest.mark.parametrize("behaviour", ["ignored", "shifted", 416])
def test_a_download_that_cannot_resume_starts_again(index, pin, wheel, behaviour):
    index.drops, index.ranges = 1, behaviour
    assert wheel.file().read_bytes() == (index.folder / pin.wheel).read_bytes()


@pytest.mark.parametrize("fault", ["drops", "corruptions"])
@pytest.mark.parametrize("whole", [False, True])
def test_lasting_faults_fail_and_leave_nothing(index, wheel, fault, whole):
    setattr(index, fault, 100)
    with pytest.raises(SurroundingsError, match=wheel.filename):
        wheel.file() if whole else wheel.read(INIT)
    assert cached_files() == []


@pytest.mark.parametrize("whole", [False, True])
def test_any_damaged_file_of_the_cache_is_replaced(index, pin, files, whole):
    def use():
        store = WheelStore()
        wheel = store.release(default_target("demo"), "1.0")
        if whole:
            assert (store.unpacked(wheel) / INIT).read_bytes() == files[INIT]
        assert wheel.read(INIT) == files[INIT]
        assert wheel.requires_dist == ()

    use()
    damageable = [path for path in cached_files() if not re.fullmatch(r"m\d+\.py", path.name)]
    assert len(damageable) >= 5
    for path in damageable:
        path.write_bytes(path.read_bytes()[::-1])
        use()


def test_a_damaged_wheel_in_the_cache_is_an_error_without_the_index(index, pin, wheel):
    wheel.file().write_bytes(b"damaged")
    index.failures = [503] * 10
    with pytest.raises(SurroundingsError, match="503"):
        WheelStore().pinned(pin).read(INIT)
    assert cached_files() == []


def test_what_is_cached_needs_neither_the_network_nor_its_libraries(index, pin, files):
    WheelStore().release(default_target("demo"), "1.0").read(INIT)
    index.requests.clear()
    assert WheelStore().pinned(pin).read(INIT) == files[INIT]
    script = f"""if True:
        import sys
        from patchkit.spec.load import default_target
        from patchkit.wheels.store import WheelStore
        wheel = WheelStore().release(default_target("demo"), "1.0")
        print(wheel.read("{INIT}"), wheel.requires_dist, "unearth" in sys.modules)"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed == f"{files[INIT]} () False\n"
    assert index.requests == []


def test_an_unwritable_cache_is_named(wheel):
    cache_root().write_text("a file in the folder's place")
    with pytest.raises(SurroundingsError, match="cannot write") as caught:
        wheel.read(INIT)
    assert "PATCHKIT_CACHE" in caught.value.hint


def test_workers_share_one_download(index, pin, files):
    def unpack(_):
        store = WheelStore()
        return (store.unpacked(store.pinned(pin)) / "demo/two.so").read_bytes()

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(unpack, range(4))) == {files["demo/two.so"]}
    assert len([r for r in index.requests if r.path.endswith(".whl") and not r.range]) == 1


def test_the_unpacked_wheel_is_repaired(pin, wheel, files):
    root = WheelStore().unpacked(wheel)
    untouched = (root / "demo/one.so").stat().st_ino
    (root / INIT).write_bytes(b"first = 2\n")
    (root / "demo/middle.py").unlink()
    (root / "demo/stray.py").write_text("")
    WheelStore().unpacked(wheel)
    found = {f"demo/{path.name}": path.read_bytes() for path in (root / "demo").iterdir()}
    assert found == files
    assert (root / "demo-1.0.dist-info/METADATA").exists()
    assert (root / "demo/one.so").stat().st_ino == untouched


def test_progress_adds_up(pin):
    tasks = []

    @contextmanager
    def progress(label, total=None):
        steps = []
        yield steps.append
        tasks.append((label.split()[0], total, sum(steps)))

    store = WheelStore(progress)
    store.unpacked(store.pinned(pin))
    assert tasks == [("Downloading", pin.size, pin.size), ("Unpacking", 57, 57)]


@pytest.fixture
def pauses(monkeypatch):
    """The client's pauses, which take no time. Its clock stands at the start of 2030."""
    taken = []
    clock = SimpleNamespace(sleep=taken.append, time=lambda: 1893456000)
    monkeypatch.setattr("patchkit.wheels.client.time", clock)
    return taken


@pytest.mark.parametrize(
    ("status", "header", "pause"),
    [
        (429, "7", 7),
        (503, "Tue, 01 Jan 2030 00:00:20 GMT", 20),
        (503, "Tue Jan  1 00:00:20 2030", 20),
        (429, "86400", 60),
        (503, "Mon, 01 Jan 2001 00:00:00 GMT", 0),
        (503, "Tue, 01 Jan 99999999999 00:00:20 GMT", 0),
        (429, "soon", 0),
        (429, "-1", 0),
    ],
)
def test_a_busy_server_is_given_the_time_that_it_asks_for(index, pauses, status, header, pause):
    index.publish()
    index.failures, index.failure_headers = [status], {"Retry-After": header}
    assert WheelStore().latest("demo") == "1.0"
    assert pauses == [pause]


def test_a_server_that_stays_busy_is_quoted(index, pauses):
    index.failures, index.failure_headers = [429] * 4, {"Retry-After": "3600"}
    with pytest.raises(SurroundingsError, match="status 429") as caught:
        WheelStore().latest("demo")
    assert "wait 3,600 s" in caught.value.hint
    assert pauses == [60] * 3
