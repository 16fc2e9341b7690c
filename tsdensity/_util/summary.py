"""Reports in the style of statsmodels."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape

import pandas as pd

_WIDTH = 78


@dataclass(frozen=True, eq=False, repr=False)
class Summary:
    """A title, named facts, tables and closing notes. It prints as text and shows as HTML in a notebook."""

    title: str
    facts: Mapping[str, str]
    tables: Sequence[pd.DataFrame] = ()
    notes: Sequence[str] = ()

    def as_text(self) -> str:
        margin = max(map(len, self.facts), default=0) + 2
        facts = "\n".join(f"{name + ':':<{margin}}{value}" for name, value in self.facts.items())
        tables = [table.to_string(float_format="{:.6g}".format, na_rep="") for table in self.tables]
        body = f"\n{'-' * _WIDTH}\n".join(filter(None, [facts, *tables]))
        notes = [textwrap.fill(note, _WIDTH) for note in self.notes]
        return "\n".join([self.title.center(_WIDTH).rstrip(), "=" * _WIDTH, body, "=" * _WIDTH, *notes])

    def as_html(self) -> str:
        facts = "".join(f"<tr><th>{escape(name)}</th><td>{escape(fact)}</td></tr>" for name, fact in self.facts.items())
        tables = [table.to_html(float_format="{:.6g}".format, na_rep="", border=0) for table in self.tables]
        notes = [f"<p>{escape(note)}</p>" for note in self.notes]
        # MathJax would otherwise read two dollar signs in a user's names as a formula.
        start = f'<div class="tex2jax_ignore mathjax_ignore"><h4>{escape(self.title)}</h4><table>{facts}</table>'
        return "\n".join([start, *tables, *notes, "</div>"])

    __repr__ = as_text
    _repr_html_ = as_html
