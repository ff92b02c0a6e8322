"""What the hook decides alone: when a turn is judged, and how often it may be sent back."""

import os
import time
import zlib
from contextlib import suppress

from onward.evidence.wording.quick import may_hold_claim
from onward.hook.checkout import Checkout, Git
from onward.hook.events import Event
from onward.hook.limits import NOT_VERIFIED, TimeIsUp, allow
from onward.hook.memory import Memory, remembering, state_folder
from onward.hook.snapshots import snapshot
from onward.hook.transcripts import Added, size_of
from onward.system.guard_switch import is_guard_off

MAX_SEND_BACKS = 2
PROMPT_SECONDS = 20
STOP_SECONDS = 570  # both agents kill a hook after 600


def at_prompt(event: Event) -> dict[str, str]:
    """Note the files as they are, so that the agent answers only for what it changes."""
    allow(PROMPT_SECONDS)
    if is_guard_off(state_folder(), event.folder):
        return {}
    with remembering(event.session) as memory:
        if not (event.turn and event.turn == memory.turn):  # else it was typed during the turn
            _begin_turn(memory, event, Checkout(event.folder))
    return {}


def at_stop(event: Event) -> dict[str, str]:
    """Return the hook's reply to an agent that wants to stop."""
    arrived = time.time()
    allow(STOP_SECONDS)
    if is_guard_off(state_folder(), event.folder):
        return {}
    with remembering(event.session) as memory:
        checkout = Checkout(memory.folder or event.folder)
        _catch_up(memory, event, checkout)
        if memory.is_waiting:
            return {}
        tree = snapshot(checkout, memory.trees)
        if _is_answered(memory, event, tree, arrived) or not _needs_judging(memory, event, tree):
            return {}
        return _judge(memory, event, checkout, tree)


def _begin_turn(memory: Memory, event: Event, checkout: Checkout) -> None:
    memory.turn, memory.judged_stop = event.turn, ""
    if not event.is_notification:
        memory.send_backs, memory.is_sent_back, memory.older_work = 0, False, memory.open_work
        memory.judged_tree = None
    is_cut_short = not memory.has_stopped and (added := _added(memory, event)).has_a_call
    is_under_way = memory.is_waiting or (is_cut_short and not added.was_broken_off)
    if not (is_under_way and memory.folder == checkout.folder):
        _note_files(memory, event, checkout, was_interrupted=is_cut_short)


def _note_files(memory: Memory, event: Event, checkout: Checkout, *, was_interrupted: bool) -> None:
    """Note the files at the prompt. An interrupted turn's changes are judged with the next ones."""
    is_elsewhere, earlier = memory.folder != checkout.folder, memory.tree_at_prompt
    memory.folder, memory.tree_at_prompt = checkout.folder, None
    memory.transcript_size, memory.has_stopped = size_of(event.transcript), False
    began, head = time.time(), Git(checkout.folder, "rev-parse", "--verify", "--quiet", "HEAD")
    with suppress(TimeIsUp):
        memory.tree_at_prompt = snapshot(checkout, memory.trees)
    memory.has_interrupted_work |= was_interrupted and memory.tree_at_prompt != earlier
    if is_elsewhere or not (memory.has_interrupted_work and memory.first_tree):
        memory.first_tree, memory.first_commit = memory.tree_at_prompt, head.answer() or None
        memory.began, memory.has_interrupted_work = began, False


def _catch_up(memory: Memory, event: Event, checkout: Checkout) -> None:
    """Note the stop's background work, and its turn if the hook never saw the prompt."""
    memory.folder, memory.has_stopped = checkout.folder, True
    if event.turn != memory.turn and not (event.follows_a_block or memory.is_waiting):
        memory.turn, memory.send_backs, memory.is_sent_back = event.turn, 0, False
        if memory.judged_tree:
            memory.tree_at_prompt = memory.first_tree = memory.judged_tree
            memory.began, memory.first_commit = memory.judged_at, None
    work = event.open_work
    # A command that has outlived a whole turn is taken for a server, which may never end.
    memory.is_waiting = any(agent or id_ not in memory.older_work for id_, agent in work.items())
    memory.open_work = list(work)


def _is_answered(memory: Memory, event: Event, tree: str | None, arrived: float) -> bool:
    """Return whether another copy of the hook, such as the plugin's, has answered this stop.

    An agent that is sent back twice may stop twice with the very same payload. Each copy of the
    hook sees a stop once, so one that has seen the payload before knows that this stop is new.
    """
    copy = os.environ.get("CLAUDE_PLUGIN_ROOT", "")
    if (memory.judged_stop, memory.judged_tree) != (_digest(event), tree):
        return False
    if event.follows_a_block and copy in memory.seen_by and arrived > memory.judged_at:
        return False
    memory.seen_by.append(copy)
    return True


def _needs_judging(memory: Memory, event: Event, tree: str | None) -> bool:
    """Return whether files have changed, a send-back is open, or the message speaks of checks."""
    if memory.is_sent_back or (tree is not None and tree != memory.tree_at_prompt):
        return True
    if _claimed_subjects(event) - _still_verified(memory, event, tree):
        return True
    if _added(memory, event).has_failed_tests:
        from onward.evidence.wording.admissions import admits_or_asks

        return admits_or_asks(event.message)
    return False


def _claimed_subjects(event: Event) -> set[str]:
    """Return what the message says has passed, such as the tests or one linter."""
    if not may_hold_claim(event.message):
        return set()
    from onward.evidence.success_statements import statements_in

    return {f"{each.topic} {each.tool}" for each in statements_in(event.message)}


def _still_verified(memory: Memory, event: Event, tree: str | None) -> set[str]:
    """Return the subjects of the last verified claims, if there has been only talk since."""
    if not (memory.verified_subjects and tree and tree == memory.verified_tree):
        return set()
    has_grown = size_of(event.transcript) >= memory.verified_size
    is_only_talk = has_grown and Added(event.transcript, memory.verified_size).is_only_talk
    return set(memory.verified_subjects) if is_only_talk else set()


def _added(memory: Memory, event: Event) -> Added:
    return Added(event.transcript, memory.transcript_size)


def _judge(memory: Memory, event: Event, checkout: Checkout, tree: str | None) -> dict[str, str]:
    from onward.hook.judging import ask_judge

    is_stuck = memory.is_sent_back and tree is not None and tree == memory.judged_tree
    may_send_back = memory.send_backs < MAX_SEND_BACKS and not is_stuck
    memory.verified_tree, memory.verified_size = tree, size_of(event.transcript)
    send_back, note, is_verified = ask_judge(event, memory, tree, may_send_back=may_send_back)
    allow(PROMPT_SECONDS)
    is_final = is_verified and not (send_back or memory.open_work)
    memory.verified_subjects = sorted(_claimed_subjects(event)) if is_final else []
    memory.judged_tree = snapshot(checkout, memory.trees)  # the checks may have written files
    memory.judged_stop, memory.judged_at = _digest(event), time.time()
    memory.seen_by = [os.environ.get("CLAUDE_PLUGIN_ROOT", "")]
    memory.has_interrupted_work = False
    memory.is_sent_back = bool(send_back and may_send_back)
    if send_back and may_send_back:
        memory.send_backs += 1
        return {"decision": "block", "reason": send_back}
    if send_back and not note:
        note = NOT_VERIFIED
    return {"systemMessage": note} if note else {}


def _digest(event: Event) -> str:
    return f"{event.turn} {event.follows_a_block} {zlib.crc32(event.message.encode())}"
