"""What every forge promises about its repository, its people, its issues and their comments."""

import pytest

from onward.forges.listing import Listing
from onward.forges.protocol import FORGE_NAMES, attachments_of
from onward.model.errors import ErrorKind, OnwardError
from onward.model.issue import Project

pytestmark = pytest.mark.stand_in_agents


def refusal(call, *arguments):
    with pytest.raises(OnwardError) as raised:
        call(*arguments)
    return raised.value.problem.kind


def test_it_knows_its_repository_and_who_may_push(site, forge):
    assert forge.name in FORGE_NAMES.values()
    assert (forge.repository, forge.me()) == (site.name, "alice")
    assert forge.project() == Project(is_private=True, default_branch="main", merge_style="merge")
    assert forge.is_also_named(site.name.upper())
    assert not forge.is_also_named("alice/another")
    assert not forge.is_also_named("../user")
    assert sorted(forge.access().writers) == ["alice", "bob"]
    logins = ("alice", "BOB", "carol", "nobody", "", "../bob")
    assert [each for each in logins if forge.may_push(each)] == ["alice", "BOB"]
    assert [each.split()[0] for each in forge.keys_of("bob")] == ["ssh-ed25519"]
    assert forge.keys_of("carol") == []


def test_an_issue_is_filed_assigned_discussed_and_closed(site, forge):
    number = forge.create_issue("加算 is wrong", "").number
    issue = forge.issue(number)
    assert (issue.title, issue.body, issue.author) == ("加算 is wrong", "", "alice")
    assert (issue.is_open, issue.is_pull, issue.assignees) == (True, False, ())
    assert forge.url_of(number) == f"{forge.site}/{site.name}/issues/{number}"
    assert refusal(forge.issue, 999) == ErrorKind.NO_ISSUE

    for logins, expected in (["alice"], ("alice",)), (["bob"], ("bob",)), ([], ()):
        forge.assign(number, logins)
        assert forge.issue(number).assignees == expected
    assert refusal(forge.assign, number, ["nobody"]) == ErrorKind.FORGE_REFUSED

    forge.comment(number, "First")
    site.comment(number, "Second", user="carol")
    first, second = forge.comments(number)
    assert (second.number, second.author, second.body) == (number, "carol", "Second")
    forge.edit_comment(first.id, "Edited")
    assert site.comments(number) == ["Edited", "Second"]
    forge.edit_comment(first.id, None)
    assert forge.comments(number) == [second]

    for is_open in (False, True):
        forge.set_open(number, is_open=is_open)
        assert forge.issue(number).is_open is is_open


def test_long_lists_come_whole_and_changes_are_not_missed(site, forge):
    site.proxy.most_per_page = 20  # Gitea's own limit is 50
    number = site.file_issue()
    for index in range(53):
        site.comment(number, str(index))
    assert [each.body for each in forge.comments(number)] == [str(each) for each in range(53)]
    assert sorted(each.id for each in forge.all_comments(None)) == [
        each.id for each in forge.comments(number)
    ]

    as_of = forge.issues(None).as_of
    newer = site.file_issue("Newer")
    site.comment(number, "Late")
    assert newer in [each.number for each in forge.issues(as_of).issues]
    assert "Late" in [each.body for each in forge.all_comments(as_of)]
    assert not forge.has_deleted(issues=2, comments=54)
    assert forge.has_deleted(issues=2, comments=55) is not False


def test_a_listing_follows_changes_and_leaves_out_pull_requests(site, forge, tmp_path):
    def listed():
        return [(each.title, each.plan) for each in Listing(forge, tmp_path).reports()]

    number = site.file_issue("Old")
    site.push("work", {"new.py": "one\n"})
    pull = forge.create_pull("work", "main", "A pull request", "")
    assert {each.number: each.is_pull for each in forge.issues(None).issues} == {
        number: False,
        pull.number: True,
    }
    assert listed() == [("Old", None)]

    state = site.comment(number, '<!-- spx-state\n{"planFile":"docs/plan.md"}\n-->')
    site.file_issue("New")
    assert listed() == [("New", None), ("Old", "docs/plan.md")]
    forge.edit_comment(state, None)
    assert listed() == [("New", None), ("Old", None)]


def test_attachments_work_or_are_refused_with_another_way(site, forge, tmp_path):
    if forge.attachments is None:
        assert refusal(attachments_of, forge) == ErrorKind.ATTACHMENT_REFUSED
        return
    files, number, content = attachments_of(forge), site.file_issue(), bytes(range(256))
    (tmp_path / "sent").write_bytes(content)
    files.vet("parcel.gz", len(content))
    assert refusal(files.vet, "parcel.gz", 1 << 40) == ErrorKind.ATTACHMENT_REFUSED
    attachment = files.attach(number, "parcel.gz", tmp_path / "sent")
    assert files.on(number) == [attachment]
    files.download(attachment, tmp_path / "received")
    assert (tmp_path / "received").read_bytes() == content
    files.detach(number, attachment.id)
    assert files.on(number) == []
