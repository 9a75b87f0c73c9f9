import asyncio
import json
import socket
import threading
from itertools import pairwise

import httpx
import pytest
from fastapi.testclient import TestClient

from firtad import Detector, FirtadError, FirtadWarning
from firtad.cli import main
from firtad.deploy.http.access import Access, read_token
from firtad.deploy.http.api import MOST_BYTES, MOST_EXPLAINED, MOST_ROWS, Columns, Scored
from firtad.deploy.http.pooling import Pool
from firtad.deploy.http.server import MOST_WAITING, scoring_app
from firtad.reasons.explainer import Explainer

TOKEN = "a-token-for-tests-only"
ROW = {
    "amount (€)": 900.0,
    "score": 600,
    "meter.reading": 1e9,
    "numbers": 7,
    "`shop` *": "Café Ünï",
    "store_id": 41,
    "^abroad$": True,
    "paid at": "2024-03-05T10:30:00",
}


def ask(client, *rows, **fields):
    return client.post("/score", content=json.dumps({"rows": rows, **fields}))


def test_an_answer_has_the_models_verdict_and_reasons_on_request(server, detector):
    (plain,), (explained,) = (ask(server, ROW, reasons=reasons).json()["rows"] for reasons in (False, True))
    Scored(rows=[plain, explained])
    assert "amount (€)" in " ".join(explained.pop("reasons"))
    assert plain == explained
    assert plain["p_value"] == detector.p_values([ROW])[0]
    assert plain["flagged"] == detector.predict([ROW])[0]
    assert ask(server).json() == ask(server, reasons=True).json() == {"rows": []}


def test_a_row_may_be_written_in_other_ways(server):
    written = {"amount (€)": "€900.00", "store_id": "41.0", "`shop` *": " CAFÉ  ünï", "^abroad$": "yes", "note": [1]}
    renamed = {name.upper().replace(" ", "_"): value for name, value in reversed(ROW.items())}
    scores = [row["score"] for row in ask(server, ROW, ROW | written, renamed).json()["rows"]]
    assert scores == pytest.approx([scores[0]] * 3, abs=1e-5)


@pytest.mark.parametrize(
    "cell",
    [None, "", "N/A", float("nan"), float("inf"), 10**400, -1e308, "\ud800", "\0"],
    ids=lambda cell: repr(cell)[:9],
)
def test_an_odd_cell_never_breaks_the_server(server, cell):
    for name in ROW:
        answer = ask(server, ROW | {name: cell}, reasons=True)
        assert answer.status_code == 200 or (answer.status_code, answer.json()["column"]) == (422, name)


@pytest.mark.parametrize("before", [0, 1, 300])
@pytest.mark.parametrize(
    ("bad", "column", "says"),
    [
        (ROW | {"numbers": "many"}, "numbers", "'many' is not a number"),
        (ROW | {"^abroad$": "perhaps"}, "^abroad$", "not true or false"),
        (ROW | {"paid at": "2024-02-31"}, "paid at", "not a date"),
        (ROW | {"paid at": 7}, "paid at", "not a date"),
        (ROW | {"paid at": "01/02/2024"}, "paid at", "day or the month first"),
        (ROW | {"store_id": [41]}, "store_id", "not a list"),
        ({name.replace("numbers", "numbrs"): cell for name, cell in ROW.items()}, "numbers", "Did you mean 'numbrs'"),
        ({}, "amount (€)", "send null"),
        ([1, 2], None, "a row is an object"),
    ],
)
def test_a_bad_row_is_named_with_its_column(server, before, bad, column, says):
    answer = ask(server, *[ROW] * before, bad, ROW)
    assert (answer.status_code, answer.json()["row"], answer.json()["column"]) == (422, before, column)
    assert answer.json()["detail"].startswith(f"Row {before}" + (f", column {column!r}" if column else ""))
    assert says in answer.json()["detail"]


@pytest.mark.parametrize(
    "body",
    [b"", b"\xff", b"[]", b'{"rows": {}}', b'{"rows": [], "reasons": 1}', b'{"rows": [], "reason": true}', b"[" * 9999],
    ids=lambda body: repr(body[:30]),
)
def test_a_body_of_the_wrong_shape_is_told_the_right_one(server, body):
    answer = server.post("/score", content=body)
    assert answer.status_code == 422
    assert '{"rows": [' in answer.json()["detail"]


def test_an_option_in_the_query_is_not_passed_over(server):
    assert server.post("/score?reasons=true", json={"rows": []}).status_code == 422


def test_an_oversized_body_is_refused_before_it_is_sent(server):
    with socket.create_connection(("127.0.0.1", server.base_url.port), timeout=60) as connection:
        connection.sendall(b"POST /score HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n" % (MOST_BYTES + 1))
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_too_much_is_refused_however_it_arrives(server):
    assert server.post("/score", content=iter([b" " * (MOST_BYTES // 8)] * 9)).status_code == 413  # no length given
    assert ask(server, *[{}] * (MOST_ROWS + 1)).status_code == 413
    assert ask(server, *[ROW] * (MOST_EXPLAINED + 1), reasons=True).status_code == 413
    assert len(ask(server, *[ROW] * MOST_ROWS).json()["rows"]) == MOST_ROWS


def test_slow_requests_wait_in_a_bounded_queue_while_single_rows_pass(detector, monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(Explainer, "reasons", lambda *given: [[str(released.wait(60))]])

    async def crowd():
        transport = httpx.ASGITransport(scoring_app(detector.model_))
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as client:
            slow = [asyncio.create_task(ask(client, ROW, reasons=True)) for _ in range(MOST_WAITING + 1)]
            answers = [await next(asyncio.as_completed(slow)), await ask(client, ROW)]
            released.set()
            return [answer.status_code for answer in (*answers, *await asyncio.gather(*slow))]

    first, single, *slow = asyncio.run(crowd())
    assert (first, single, sorted(slow)) == (503, 200, [200] * MOST_WAITING + [503])


def test_requests_that_arrive_together_share_a_pass_and_get_their_own_rows(detector, fresh):
    rows, passes = detector.model_.schema.rows(fresh), []

    def compute(rows):
        passes.append(len(rows))
        return detector.model_.assess(rows).score.tolist()

    async def together(pool):
        asked = [asyncio.create_task(pool.results(rows[start:stop])) for start, stop in pairwise([0, 1, 1, 4, 6, 7])]
        await asyncio.sleep(0)
        asked.pop(3).cancel()  # a caller who has left
        return await asyncio.gather(*asked, return_exceptions=True)

    scores = detector.decision_function(fresh).tolist()
    expected = [pytest.approx(part, abs=1e-5) for part in (scores[:1], [], scores[1:4], scores[6:7])]
    assert (asyncio.run(together(Pool(compute))), len(passes)) == (expected, 1)
    assert {type(result) for result in asyncio.run(together(Pool(lambda rows: 1 / 0)))} == {ZeroDivisionError}


def test_the_server_describes_itself(server):
    assert server.get("/health").json() == {"status": "ok"}
    columns = Columns(**server.get("/columns").json()).columns
    assert [column.name for column in columns] == [*ROW]
    assert (columns[5].role, sorted(columns[5].categories)) == ("category", ["41", "42", "501"])
    operation = server.get("/openapi.json").json()["paths"]["/score"]["post"]
    body = operation["requestBody"]["content"]["application/json"]["schema"]
    assert body["properties"]["rows"]["items"]["required"] == [*ROW]
    assert {"200", "413", "422"} <= operation["responses"].keys()


def test_a_model_fitted_on_an_array_takes_numbered_columns(training):
    array = training[0][:, :2].to_numpy()
    with pytest.warns(FirtadWarning, match="No anomaly is known"):
        detector = Detector().fit(array)
    client = TestClient(scoring_app(detector.model_), base_url="http://localhost")
    (row,) = ask(client, {"x1": 3, "x0": 4}).json()["rows"]
    assert (row["score"], row["kind"]) == (detector.decision_function([[4, 3]])[0], "unusual")


@pytest.mark.parametrize(
    ("host", "status"),
    [("localhost", 200), ("[::1]:80", 200), ("127.0.0.1:9", 200), ("site.test", 403), ("localhost.site.test", 403)],
)
def test_on_loopback_only_a_loopback_host_header_is_answered(server, host, status):
    assert server.get("/columns", headers={"Host": host}).status_code == status


def test_a_token_guards_everything_but_health(detector):
    client = TestClient(scoring_app(detector.model_, Access("0.0.0.0", TOKEN.encode())))  # in memory: nothing listens
    assert client.get("/health").status_code == 200
    for wrong in (b"", b"Bearer", b"Bearer \xe9", *map(str.encode, (f"Bearer {TOKEN[:-1]}", f"Basic {TOKEN}", TOKEN))):
        for method, path in (("POST", "/score"), ("GET", "/columns"), ("GET", "/openapi.json")):
            assert client.request(method, path, headers={"Authorization": wrong}).status_code == 401
    client.headers["Authorization"] = f"Bearer {TOKEN}"
    assert ask(client, ROW).status_code == 200
    assert client.get("/openapi.json").json()["paths"]["/score"]["post"]["security"]


def test_the_token_comes_from_a_file_or_the_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("FIRTAD_TOKEN", TOKEN)
    (tmp_path / "token").write_bytes(b"the-token-in-the-file\r\n")
    assert (read_token(None), read_token(tmp_path / "token")) == (TOKEN.encode(), b"the-token-in-the-file")
    assert TOKEN not in repr(Access(token=read_token(None)))
    with pytest.raises(FirtadError, match="Cannot read the --token-file"):
        read_token(tmp_path / "absent")


@pytest.mark.parametrize(
    ("host", "token", "says"),
    [(host, None, "needs a token") for host in ("0.0.0.0", "::", "", "0")]
    + [("127.0.0.1", token, "A token is 16 to") for token in ("", "short", "sixteen letters and more")],
)
def test_an_unsafe_start_is_refused_before_anything_listens(host, token, says, monkeypatch, capsys):
    monkeypatch.setattr("firtad.cli.listening.listening", lambda *address: pytest.fail("it went on to listen"))
    monkeypatch.delenv("FIRTAD_TOKEN", raising=False)
    if token is not None:
        monkeypatch.setenv("FIRTAD_TOKEN", token)
    with pytest.raises(SystemExit, match=r"^2$"):
        main(["serve", "unread.firtad", "--host", host])
    assert says in capsys.readouterr().err
