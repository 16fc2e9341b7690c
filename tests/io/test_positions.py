import pytest

import tsdensity as tsd
from tsdensity.io.positions import read_positions

KNOWN = ["AAA", "BRK.B", "LOW"]
BROKER = """Positions for account X1 as of 01/05/2024

Account,Symbol,Description,Quantity,Last Price,Cost Basis,Current Value,% of Account
X1,SPAXX**,HELD IN MONEY MARKET,,,,$55.00,1%
X1,AAA,ALPHA INC,10,$200.00,"$1,500.00","$2,000.00",40%
X1,BRK/B,BETA INC,-30,$100.00,"$2,000.00","($3,000.00)",59%
Account Total,,,,,,-$945.00,

Prices are delayed by 15 minutes, or more.
Member of a scheme. Call 555 0100 for help.
Copyright 2024
"""
MONEY, SHARES = ([("AAA", kind, a), ("BRK.B", kind, b)] for kind, a, b in [("money", 2e3, -3e3), ("shares", 10, -30)])


@pytest.fixture
def read(tmp_path):
    def read(text, wanted=None, encoding="utf-8"):
        (tmp_path / "held.csv").write_text(text, encoding)
        return read_positions(str(tmp_path / "held.csv"), KNOWN, wanted, None)[0]

    return read


@pytest.mark.parametrize(
    ("text", "wanted", "expected"),
    [
        (BROKER, None, MONEY),
        (BROKER, "shares", SHARES),
        (BROKER.upper(), None, MONEY),
        ("ticker,shares\nAAA,10\nBRK.B,-30\n", None, SHARES),
        ("Qty\tTicker\n10\taaa\n-30\tbrk.b\n", None, SHARES),
        ("Depot 12345\n\nWert;Name\n2.000,00;AAA\n-3.000,00;BRK.B\n-1.000,00;Summe\n", None, MONEY),
        ("symbol,side,shares\nAAA,Long,10\nBRK.B,Short,30\n", None, SHARES),
        ("symbol,shares,value\nAAA,10,2000\nBRK.B,-30,3000\n", None, MONEY),
        ("symbol,position\nAAA,10\nBRK.B,-30\n", "shares", SHARES),
        ("symbol,position\nAAA,$2000\nBRK.B,-$3000\n", None, MONEY),
        ("name,amount\nAAA,2000\nBRK.B,-3000\n", None, MONEY),
        ("AAA,10\nBRK.B,-30\n", "shares", SHARES),
        ("symbol,shares\nAAA,10\n\nsymbol,shares\nBRK.B,-30\n", None, SHARES),
        ("symbol,qty,Last (USD),Unit value\nAAA,10,60,60\nBRK.B,-30,5,5\n", None, SHARES),
        ("symbol,type,shares\nAAA,Margin,10\nBRK.B,Sell Short,30\n", None, SHARES),
        ("symbol,account,shares\nAAA,IRA,10\nAAA,Total,10\nBRK.B,IRA,-30\n", None, SHARES),
        ("row,symbol,qty\nSummary,AAA,10\nLot,AAA,4\nLot,AAA,6\nSummary,BRK.B,-30\n", None, SHARES),
        ("symbol,qty\nAAA,10\nBRK.B,-30\n\nTrade date,Symbol,Qty\n" + "2024-01-05,LOW,5\n" * 3, None, SHARES),
        ("name,account value\nAAA,2000\nBRK.B,-3000\n", "money", MONEY),
        ("symbol,shares\nLOW,5\n", None, [("LOW", "shares", 5)]),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_headings_say_what_the_amounts_are(read, text, wanted, expected, encoding):
    assert read(text, wanted, encoding) == expected


@pytest.mark.parametrize(
    ("text", "wanted", "cause"),
    [
        ("ticker,shares\nAAA,10\n", "money", "'shares' holds shares"),
        ("ticker,market value\nAAA,10\n", "shares", "'market value' holds money"),
        ("AAA,$10\nLOW,$5\n", "shares", "holds money"),
        ("ticker,position\nAAA,10\n", None, "could be shares or money"),
        ("ticker,weight\nAAA,0.5\n", None, "could be shares or money"),
        ("ticker,amount,price\nAAA,10,200\n", None, "'amount' could be shares or money"),
        ("ticker,Value ($000)\nAAA,10\n", None, "could be shares or money"),
        ("ticker,type,value\nAAA,Cash,10\nZZZ,Cash,5\n", None, "line 3"),
        ("ticker,shares\nAAA,10\nShort positions,\nLOW,5\n", None, "have no sign"),
        ("date,ticker,shares\n2024-01-31,AAA,10\n2024-02-29,AAA,12\n", None, "several dates"),
        ("underlying,symbol,qty\nAAA,AAA,10\nAAA,AAA 240621P150,5\n", None, "line 3"),
        ("ticker,shares\nZZZ,5\nAAA,10\n", None, r"line 2 \('ZZZ 5'\)"),
        ("ticker,shares\nAAA,10\n\nZZZ,5\n", None, r"line 4 \('ZZZ 5'\)"),
        ("ticker,shares\nAAA,10\nLOW,ten\n", None, r"'ten' \(line 3"),
        ("ticker,shares\nAAA,10\n\nticker,value\nLOW,500\n", None, "line 4"),
        ("ticker,currency,qty,value\nAAA,USD,1,10\nLOW,JPY,1,500\n", None, "different units"),
        ("ticker,shares\nZZZ,5\n", None, "No column names any of the series"),
    ],
)
def test_doubt_is_refused(read, text, wanted, cause):
    with pytest.raises(tsd.InputError, match=cause):
        read(text, wanted)
