import subprocess
import sys
from base64 import b64decode
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest
from click.testing import CliRunner

import tsdensity as tsd
from tests.support import autoregression
from tsdensity.cli import main

NAME = r"_$ \x$ <script>'&"
COMMANDS = {
    "forecast": "forecast data.svg --model kernel --returns -n 3",
    "backtest": "backtest data.svg --model kernel --returns -q 0.05 --table scores",
    "montecarlo": "montecarlo --bandwidth plugin -n 100,200 -r 10 --point 0,0",
}


@pytest.fixture(autouse=True)
def _data(tmp_path, monkeypatch):
    """The input has a picture's suffix, so that only its being the input keeps a picture off it."""
    monkeypatch.chdir(tmp_path)
    pd.Series(100 + autoregression(80), pd.date_range("2020", periods=80, name="date"), name=NAME).to_csv("data.svg")


def run(arguments, text=None):
    return CliRunner().invoke(main, arguments.split(), text, catch_exceptions=False)


class Parsed(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(Path(path).read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.texts.append(text)


def words_in(svg):
    return " ".join(ElementTree.fromstring(svg).itertext())


@pytest.mark.parametrize(
    ("command", "drawn"), [("forecast", "95% interval"), ("backtest", "gaussian_ar"), ("montecarlo", "Leading term")]
)
def test_a_picture_and_a_self_contained_report_come_beside_the_results(command, drawn):
    assert run(f"{COMMANDS[command]} --plot p.SVG --report r.html").stdout == run(COMMANDS[command]).stdout != ""
    page = Parsed("r.html")
    tags = [tag for tag, _ in page.tags]
    assert not {"script", "link", "a", "iframe"} & set(tags)
    assert "verdict" in page.tags[tags.index("h1") + 1][1]["class"]
    sources = [attributes["src"].split(",") for _, attributes in page.tags if "src" in attributes]
    assert {kind for kind, _ in sources} == {"data:image/svg+xml;base64"}
    for words in (words_in(Path("p.SVG").read_bytes()), " ".join(words_in(b64decode(svg)) for _, svg in sources)):
        assert drawn in words
        assert command == "montecarlo" or f"{NAME} (log return, %)" in words
    assert command == "montecarlo" or sum(NAME in text for text in page.texts) >= 3


def test_the_report_repeats_a_warning():
    text = "x\n" + "\n".join(map(str, [*autoregression(60), 500]))
    run("forecast - --model kernel --report r.html", text)
    assert any(text.startswith("No past state is near") for text in Parsed("r.html").texts)


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--plot p.bmp", ".png, .svg or .pdf"),
        ("--plot -", ".png, .svg or .pdf"),
        ("--report r.pdf", ".html"),
        ("--report absent/r.html", "no folder"),
        ("--plot .", "directory"),
        (f"--plot {'x' * 300}.png", "Cannot write"),
        ("--report r.html -o ./r.html", "same file name"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_name_is_refused_before_any_work(command, options, cause):
    result = run(f"{COMMANDS[command]} {options}")
    assert (result.exit_code > 0, cause in result.stderr, result.stdout) == (True, True, "")
    assert "Read " not in result.stderr
    assert [path.name for path in Path().iterdir()] == ["data.svg"]


def test_a_picture_takes_the_place_of_neither_the_input_nor_a_checkpoint():
    Path("link.png").symlink_to("data.svg")
    for name in ("data.svg", "link.png"):
        assert "is the input" in run(f"{COMMANDS['forecast']} --plot {name}").stderr
    assert "same name" in run(f"{COMMANDS['montecarlo']} --checkpoint p.png --plot p.png").stderr


def test_a_picture_that_fails_leaves_the_old_file_and_the_results(monkeypatch):
    def fail(*_):
        raise MemoryError

    monkeypatch.setattr(tsd.Predictive, "plot", fail)
    Path("p.png").write_text("old")
    result = run(f"{COMMANDS['forecast']} --plot p.png")
    assert (result.exit_code, "q0.05" in result.stdout, Path("p.png").read_text()) == (1, True, "old")


@pytest.mark.parametrize(
    "options", ["--panel --plot p.png", "--id-column id --report r.html", "--nixtla 0.9 --plot p.png"]
)
def test_a_panel_has_no_picture(options):
    for command in ("forecast", "backtest"):
        result = run(f"{command} data.svg {options}")
        assert (result.exit_code, "show one series" in result.stderr) == (2, True)


def test_matplotlib_is_loaded_only_to_draw_and_pyplot_never():
    script = f"""
import sys
from tsdensity.cli import main
for options in ([], ["--plot", "p.png"]):
    main({COMMANDS["forecast"].split()} + ["-o", "out.csv", *options], standalone_mode=False)
    print("matplotlib" in sys.modules, "matplotlib.pyplot" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == [
        "False",
        "False",
        "True",
        "False",
    ]
    assert Path("p.png").read_bytes().startswith(b"\x89PNG")
