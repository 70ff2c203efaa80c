import base64
import io
import re

import docx
import httpx
import pytest
import xlwt

from tests.helpers import eventually, files_holding, later
from tests.web.visitors import Visitor


def make(person, text="the plan", via="api", **fields):
    response = person.request("POST", "/v1/downloads", {"filename": "plan.txt", "text": text, **fields}, via=via)
    assert response.status_code == 200, response.text
    return response.json()


def fetch(world, url, person=None, **where):
    return world.http.get(url, headers=person.headers(**where) if person else {})


def seen(response):
    return response.status_code, {k: v for k, v in response.headers.items() if k != "date"}, response.content


def test_a_private_link_opens_for_its_owner_and_is_missing_for_everyone_else(world, alice, bob):
    url, gone = make(alice)["url"], make(alice)
    alice.request("DELETE", f"/v1/downloads/{gone['id']}")
    missing = seen(fetch(world, gone["url"]))

    assert fetch(world, url, alice).text == "the plan"
    assert Visitor.by_chat(alice).http.get(url).text == "the plan"
    assert missing[0] == 404
    for refused in (
        fetch(world, url),
        fetch(world, url, bob),
        Visitor.by_chat(bob).http.get(url),
        fetch(world, url, alice, via="voice", group=True),
        world.http.get(url, headers={"Authorization": "Bearer wrong"}),
        fetch(world, url[:-1] + ("0" if url[-1] != "0" else "1"), alice),
        fetch(world, url + "é", alice),
    ):
        assert seen(refused) == missing


def test_a_private_link_keeps_to_the_clearance_of_the_sign_in(world, alice):
    private, open_ = make(alice)["url"], make(alice, sensitivity="open")["url"]
    from_telegram = Visitor.by_chat(alice, via="telegram").http

    assert from_telegram.get(open_).status_code == 200
    assert from_telegram.get(private).status_code == 404
    assert [file["url"] for file in alice.request("GET", "/v1/downloads", via="telegram").json()["data"]] == [open_]


def test_a_public_link_opens_for_anyone_and_says_nothing_of_its_owner(world, alice, bob):
    ours, theirs = make(alice, mode="public"), make(bob, mode="public")
    response = fetch(world, ours["url"])
    records = world.run(world.services.system.read(lambda tx: tx.rows("SELECT * FROM public_copies")))

    assert response.text == "the plan"
    assert seen(response) == seen(fetch(world, theirs["url"]))
    assert ours["id"] not in ours["url"]
    assert [set(dict(record)) for record in records] == [{"id", "expires_at"}] * 2
    for path in (world.folder / "public").iterdir():
        assert re.fullmatch("[0-9a-f]{16}", path.name)
        assert path.read_bytes() == b"plan.txt\nthe plan"


def test_a_suspension_ends_that_persons_public_links_and_keeps_their_files(world, alice, bob):
    ours, theirs = make(alice, mode="public"), make(bob, mode="public")
    world.admin("people.suspend", name="Alice")
    assert [fetch(world, file["url"]).status_code for file in (ours, theirs)] == [404, 200]

    world.admin("people.resume", name="Alice")
    again = alice.request("POST", f"/v1/downloads/{ours['id']}/publish").json()
    assert [fetch(world, file["url"]).status_code for file in (ours, again)] == [404, 200]


@pytest.mark.parametrize("mode", ["private", "public"])
def test_both_modes_expire_alike_and_are_then_removed(world, alice, mode):
    file, kept = make(alice, "short-lived", filename="brief.txt", mode=mode, expires_in=3600), make(alice, mode=mode)
    with later(minutes=59):
        assert fetch(world, file["url"], alice).status_code == 200
    with later(minutes=61):
        assert fetch(world, file["url"], alice).status_code == 404
        assert alice.request("GET", "/v1/downloads").json()["data"] == [kept]
        assert files_holding(world.folder, "short-lived")
        world.restart()
        eventually(lambda: not files_holding(world.folder, "short-lived") + files_holding(world.folder, "brief.txt"))
        assert fetch(world, kept["url"], alice).status_code == 200


def test_the_running_daemon_removes_an_expired_file_past_a_damaged_home(world, alice, bob):
    make(bob, expires_in=0.2)
    make(alice, "fleeting", mode="public", expires_in=0.5)
    world.run(world.services.homes.close())
    (world.folder / "profiles" / bob.id / "state.db").unlink()

    eventually(lambda: not files_holding(world.folder, "fleeting"))


def test_only_the_owner_can_publish_or_revoke(world, alice, bob):
    file = make(alice, "to be revoked")
    for method, path in (("POST", "/v1/downloads/{}/publish"), ("DELETE", "/v1/downloads/{}")):
        foreign = bob.request(method, path.format(file["id"]))
        assert foreign.status_code == 404
        assert seen(foreign) == seen(bob.request(method, path.format("0" * 16)))
    assert bob.request("GET", "/v1/downloads").json()["data"] == []

    public = alice.request("POST", f"/v1/downloads/{file['id']}/publish").json()
    assert (public["mode"], public["expires_at"]) == ("public", file["expires_at"])
    assert alice.request("POST", f"/v1/downloads/{file['id']}/publish").json() == public
    assert (fetch(world, public["url"]).status_code, fetch(world, file["url"]).status_code) == (200, 404)

    assert alice.request("DELETE", f"/v1/downloads/{file['id']}").json()["deleted"]
    assert fetch(world, public["url"]).status_code == fetch(world, file["url"], alice).status_code == 404
    assert not files_holding(world.folder, "to be revoked")


def test_all_of_one_persons_public_links_can_be_removed(world, alice, bob):
    ours, theirs = make(alice, "hers", mode="public"), make(bob, "his", mode="public")
    world.admin("data.erase", name="Alice")

    assert fetch(world, ours["url"]).status_code == 404
    assert fetch(world, theirs["url"]).text == "his"
    assert len(list((world.folder / "public").iterdir())) == 1


def test_files_of_the_same_name_keep_their_own_bytes(world, alice, bob):
    def upload(person, content):
        return make(person, None, filename="receipt.jpg", base64=base64.encodebytes(content).decode())["url"]

    uploads = [(person, bytes(range(256)) * size) for person, size in ((alice, 1), (bob, 2), (alice, 3000))]
    urls = [upload(*each) for each in uploads]

    assert [fetch(world, url, person).content for url, (person, _) in zip(urls, uploads, strict=True)] == [
        content for _, content in uploads
    ]


@pytest.mark.parametrize(
    ("filename", "disposition"),
    [
        ("page.html", 'filename="page.html"'),
        ("../../etc/logo.svg", 'filename="logo.svg"'),
        ('a";\r\nSet-Cookie: b.js', "filename*=UTF-8''a%22%3B%20Set-Cookie%3A%20b.js"),
        ("收據.xml", "filename*=UTF-8''%E6%94%B6%E6%93%9A.xml"),
    ],
)
def test_content_cannot_run_and_a_name_stays_a_name(world, alice, filename, disposition):
    headers = httpx.head(make(alice, "<script>1</script>", filename=filename, mode="public")["url"]).headers

    assert headers["content-disposition"] == f"attachment; {disposition}"
    assert (headers["content-type"], headers["content-length"]) == ("application/octet-stream", "18")
    assert headers["content-security-policy"].startswith("sandbox")
    assert headers["x-content-type-options"] == "nosniff"


def test_bad_requests_name_their_cause_and_store_nothing(world, alice):
    for fields, status, cause in (
        ({}, 400, "either"),
        ({"text": "a", "base64": "YQ=="}, 400, "either"),
        ({"base64": "é!"}, 400, "Base64"),
        ({"text": "a", "filename": ".."}, 400, "name"),
        ({"text": "a", "filename": "txt\u202e.exe"}, 400, "name"),
        ({"text": "a", "expires_in": 0}, 400, "expires_in"),
        ({"text": "a", "expires_in": 10**400}, 400, "expires_in"),
        ({"text": "a", "mode": "shared"}, 400, "mode"),
        ({"text": "a" * 10_000_001}, 413, "10,000,000"),
    ):
        response = alice.request("POST", "/v1/downloads", {"filename": "a.txt", **fields})
        assert (response.status_code, cause in response.json()["error"]["message"]) == (status, True), response.text
    assert not list((world.folder / "profiles" / alice.id / "files").iterdir())


def test_a_full_home_stops_only_its_owner(alice, bob, monkeypatch):
    monkeypatch.setattr("emma.features.files.downloads.MAX_FILES_EACH", 1)
    make(alice)
    refused = alice.request("POST", "/v1/downloads", {"filename": "a.txt", "text": "a"})

    assert refused.json()["error"]["code"] == "storage_full"
    assert len(alice.request("GET", "/v1/downloads").json()["data"]) == 1
    make(bob)


def test_nothing_sensitive_gets_a_public_link(world, alice):
    card = "Pay with card 4111 1111 1111 1111"
    for fields in (
        {"text": card},
        {"base64": base64.b64encode(card.encode()).decode()},
        {"text": "Confidential: the merger"},
        {"text": "the plan", "sensitivity": "sensitive"},
    ):
        refused = alice.request("POST", "/v1/downloads", {"filename": "a.txt", "mode": "public", **fields})
        assert (refused.status_code, refused.json()["error"]["code"]) == (403, "too_sensitive")
    assert alice.request("GET", "/v1/downloads").json()["data"] == []

    kept = make(alice, card)
    assert (kept["sensitivity"], fetch(world, kept["url"], alice).text) == ("sensitive", card)


@pytest.mark.parametrize(("unseen", "status"), [("Stew", 200), ("My card is 4111 1111 1111 1111", 403)])
def test_the_check_before_a_public_link_reads_what_word_hides(alice, unseen, status):
    document, saved = docx.Document(), io.BytesIO()
    document.add_paragraph("Soup ").add_run(unseen).font.hidden = True
    document.save(saved)
    file = {"filename": "menu.docx", "base64": base64.b64encode(saved.getvalue()).decode(), "mode": "public"}
    assert alice.request("POST", "/v1/downloads", file).status_code == status


def as_xls(text):
    book, saved = xlwt.Workbook(), io.BytesIO()
    book.add_sheet("Sheet").write(0, 0, text)
    book.save(saved)
    return saved.getvalue()


@pytest.mark.parametrize(
    ("filename", "saved"),
    [("a.txt", lambda text: text.encode("utf-16")), ("a.csv", lambda text: text.encode("cp932")), ("a.xls", as_xls)],
)
def test_the_check_before_a_public_link_reads_what_windows_and_old_excel_save(alice, filename, saved):
    for text, status in (
        ("来週の会議の資料です。ご確認ください。", 200),
        ("この資料は社外秘です。ご注意ください。", 403),
    ):
        file = {"filename": filename, "base64": base64.b64encode(saved(text)).decode(), "mode": "public"}
        assert alice.request("POST", "/v1/downloads", file).status_code == status
