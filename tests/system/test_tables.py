import csv

from nmt.system.tables import markdown, spreadsheet


def test_text_stays_text_in_a_table():
    assert list(csv.reader(spreadsheet([["=1+1", "-0.5", "-x", 'a,"b"']]).splitlines())) == [
        ["'=1+1", "-0.5", "'-x", 'a,"b"']
    ]
    assert markdown([["<b>|\n[x]"]]) == "| &#60;b&#62;&#124; &#91;x&#93; |\n|---|"
