import pytest

from emma.features.memory.lines import excerpt


@pytest.mark.parametrize(
    ("filler", "fact", "query"),
    [
        ("The weather was mild all week. ", "The keys are in the shed.", "Where is the key?"),
        ("今日は天気が良かったです。", "自転車の鍵は物置にあります。", "自転車の鍵はどこ"),
        ("วันนี้อากาศดีมาก ", "กุญแจจักรยานอยู่ในโรงเก็บของ", "กุญแจจักรยาน"),
    ],
)
def test_an_excerpt_is_the_stretch_that_the_query_asks_about(filler, fact, query):
    assert fact in excerpt(filler * 300 + fact + filler * 300, 500, query)
