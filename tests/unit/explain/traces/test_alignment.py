"""Which events of two recorded traces are taken to stand for each other."""

from manycell.explain.traces.pair import TracePair, Use
from manycell.explain.traces.trace import NO_EVENT, Trace


def find_on_line(trace: Trace, text: str, role: str) -> list[int]:
    events = trace.find_events(lambda site: site.role == role)
    return [event for event in events if text in trace.get_source_line(event)]


def test_the_extra_turns_of_a_loop_are_a_gap_after_which_the_traces_meet_again(load_recording):
    pair: TracePair = load_recording("harmless-differences").make_pair()
    failing_stores = find_on_line(pair.failing, "scratch[i] = 0", "store")
    passing_stores = find_on_line(pair.passing, "scratch[i] = 0", "store")
    assert [pair.counterparts[store] for store in failing_stores] == passing_stores[:4]

    last_condition = find_on_line(pair.failing, "i < sizeof(void *)", "branch")[-1]
    branches = [pair.find_branch_that_skips(store) for store in passing_stores]
    assert branches == [NO_EVENT] * 4 + [last_condition] * 4

    (failing_free,) = find_on_line(pair.failing, "free(scratch)", "call")
    (passing_free,) = find_on_line(pair.passing, "free(scratch)", "call")
    assert pair.counterparts[failing_free] == passing_free


def test_code_that_only_one_run_reaches_leads_back_to_its_branch(load_recording):
    pair: TracePair = load_recording("area-in-size_t").make_pair()
    (increment,) = find_on_line(pair.failing, "failures++", "store")
    branch = pair.find_deciding_branch(increment)
    assert "if (fits(" in pair.failing.get_source_line(branch)
    assert pair.differs(Use(branch))
    assert pair.differs(Use(increment)) is None


def test_the_traces_meet_again_after_lines_that_only_one_build_has(load_recording):
    pair: TracePair = load_recording("wrong-branch-of-an-if").make_pair()
    (product,) = find_on_line(pair.failing, "number * 3", "compute")
    (result,) = find_on_line(pair.failing, "return number", "return")
    assert not pair.has_counterpart(product)
    assert pair.has_counterpart(result)
    assert pair.find_conditional_code([result, product]) == product


def test_casts_have_no_counterparts_and_addresses_are_not_compared(load_recording):
    pair: TracePair = load_recording("harmless-differences").make_pair()
    casts = pair.failing.find_events(lambda site: site.role == "cast")
    assert casts
    assert not any(pair.has_counterpart(cast) for cast in casts)
    (address,) = find_on_line(pair.failing, "malloc", "result")
    assert pair.has_counterpart(address)
    assert pair.differs(Use(address)) is None


def test_each_thread_is_aligned_with_the_one_that_began_at_the_same_turn(load_recording):
    pair: TracePair = load_recording("square-in-a-thread").make_pair()
    assert len(pair.failing.threads) == 2
    failing_starts = [thread[0] for thread in pair.failing.threads]
    passing_starts = [thread[0] for thread in pair.passing.threads]
    assert [pair.counterparts[start] for start in failing_starts] == passing_starts


def test_a_shortcut_in_one_call_does_not_pair_it_with_the_next(load_recording):
    pair: TracePair = load_recording("shortcut-in-an-earlier-call").make_pair()
    failing_sums = find_on_line(pair.failing, "total += step", "store")
    passing_sums = find_on_line(pair.passing, "total += step", "store")
    assert [pair.counterparts[store] for store in failing_sums] == passing_sums[3:]
