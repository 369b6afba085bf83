"""Which spellings in a column of labels or identifiers are one and the same."""

import re
import unicodedata
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from drmst.core.messages import name_rows, some
from drmst.core.status import ComparisonError
from drmst.files import cells

# The largest share of a label's rows in which another spelling is still a slip. Codes differ by case more often.
SLIPS_IN_WORDS, SLIPS_IN_CODES = 0.4, 0.12
SLIPS_IN_NUMERALS = 0.25
_WORD = re.compile(r"([^\W\d_])(?!\1\1)[^\W\d_]{2}")  # three letters, unlike a rating such as aaa
_PUNCTUATION = str.maketrans("\u2018\u2019\u02bc\u00b4\u201c\u201d\u2010\u2011\u2012\u2013\u2014", "''''\"\"-----")
_FULL_STOP = r"([a-z]{2})\.$"
_GENOTYPE = re.compile(r"(?:([a-z])[/|]?\1 ?)+")
_ROUNDED_IDENTIFIER = r"\d[.,]\d{3,9}[eE]\+?(?:1[1-9]|[2-9]\d)"  # as a spreadsheet shortens a long number


@dataclass
class Labels:
    """`similar` is "same" or "distinct" if the user has said what similar spellings are."""

    name: str
    similar: str | None
    notes: list[str] = field(default_factory=list)

    def of_text(self, text: pd.Series) -> pd.Series:
        """Each label in its commonest spelling, or booleans if all are TRUE or FALSE."""
        counts = _counts(text)
        if len(counts) < 10 and set(counts.index.str.lower()) <= {"true", "false"}:
            return text.str.lower().map({"true": True, "false": False}).astype("boolean" if text.hasnans else bool)
        if counts.index.str.contains("[^ -~]").any():
            text = _respelt(text, _variants(counts, counts.index.map(_as_it_looks)))
            counts = _counts(text)
        variants = _variants(counts, counts.index.str.casefold().str.replace(_FULL_STOP, r"\1", regex=True))
        genotypes = variants.key.map(lambda key: bool(_GENOTYPE.fullmatch(key))).astype(bool)
        if self.similar is None and genotypes.any():
            if all(label.isupper() or label.islower() for label in variants.index[genotypes]):
                raise self._doubt(text, variants[genotypes])
            self._note(variants[genotypes], same=False)
            variants = variants[~genotypes]
        if variants.empty:
            return text
        if self.similar is None and not _are_slips(variants, counts.index):
            raise self._doubt(text, variants)
        self._note(variants, same=self.similar != "distinct")
        return text if self.similar == "distinct" else _respelt(text, variants)

    def of_categories(self, column: pd.Series) -> pd.Series:
        """The same for stored categories, whose order is kept."""
        if column.cat.categories.inferred_type != "string" or column.isna().all():
            return column
        seen = {label: cells.as_seen(label) for label in column.cat.categories}
        text = self.of_text(column.astype(object).map(seen)[column.notna()]).reindex(column.index)
        if text.dtype.kind == "b" or not isinstance(text.dropna().iloc[0], str):
            return column
        return text.astype(pd.CategoricalDtype(list(dict.fromkeys(seen.values())), column.cat.ordered))

    def of_numerals(self, text: pd.Series, values: pd.Series, identifiers: bool) -> pd.Series:
        """The `values` of the numerals in `text`, unless that would merge labels such as 1.1 and 1.10."""
        if (rounded := text[text.str.fullmatch(_ROUNDED_IDENTIFIER, na=False)]).size and self.similar is None:
            raise self._lost_digits(rounded)
        if text.nunique() == values.nunique():
            return values
        text = text.str.replace(r"^(\d+)[.,]0$", r"\1", regex=True)  # as programs write a whole number
        counts = text.value_counts()
        value = values.groupby(text).first()
        # Long numerals differ in digits that a float drops, so they are never spellings of one number.
        keys = value[counts.index].astype(str).mask(counts.index.str.len() > 15, counts.index)
        variants = _variants(counts, pd.Index(keys))
        if self.similar is None and not identifiers and not variants.empty and _share(variants) <= SLIPS_IN_NUMERALS:
            raise self._doubt(text, variants)
        if not variants.empty:
            self._note(variants, same=self.similar == "same")
        if self.similar == "same":
            text = _respelt(text, variants)
        elif variants.empty and text.nunique() == values.nunique():
            return values
        return text.astype(pd.CategoricalDtype(value.sort_values(kind="stable").index))

    def refuse_rounded(self, stored: pd.Series) -> None:
        """Identifiers that were stored as floating-point numbers, with more digits than those hold."""
        if (long := stored[stored.abs() >= (2**24 if stored.dtype == np.float32 else 2**53)]).size and not self.similar:
            raise self._lost_digits(long)

    def _lost_digits(self, labels: pd.Series) -> ComparisonError:
        return ComparisonError(
            f"Column {self.name!r} has the label {labels.iloc[0]} in {name_rows(labels.index[:1])}, a number too long "
            "for the way it was saved, so different labels may have become one. Save the column as text from its "
            "source, or pass --similar-labels distinct if no digit was lost."
        )

    def _doubt(self, text: pd.Series, variants: pd.DataFrame) -> ComparisonError:
        rare = _rare(variants).iloc[0]
        return ComparisonError(
            f"Column {self.name!r} has both {rare.usual!r} and {rare.name!r} "
            f"({name_rows(text.index[text == rare.name])}), which could be one label or two. "
            "Say which with --similar-labels same or --similar-labels distinct."
        )

    def _note(self, variants: pd.DataFrame, same: bool) -> None:
        others = _rare(variants).usual
        pairs = [f"{label!r} {'as' if same else 'apart from'} {usual!r}" for label, usual in others.items()]
        self.notes.append(f"In {self.name}, {'read' if same else 'kept'} {some(pairs, 3)}; see --similar-labels.")


def _as_it_looks(label: str) -> str:
    """Without the differences that cannot be seen. A raised or lowered sign can be, so x\u00b2 is not x2."""
    label = unicodedata.normalize("NFC", label.translate(_PUNCTUATION))
    return "".join(
        sign
        if unicodedata.decomposition(sign).startswith(("<super>", "<sub>"))
        else unicodedata.normalize("NFKC", sign)
        for sign in label
    )


def _counts(text: pd.Series) -> pd.Series:
    return text.value_counts(sort=False).sort_values(ascending=False, kind="stable")


def _rare(variants: pd.DataFrame) -> pd.DataFrame:
    return variants[variants.index != variants.usual]


def _variants(counts: pd.Series, keys: pd.Index) -> pd.DataFrame:
    """The spellings that share their key, with their rows and the `usual` one. `counts` runs from the commonest."""
    variants = pd.DataFrame({"rows": counts, "key": keys, "usual": counts.index})[keys.duplicated(keep=False)]
    return variants.assign(usual=variants.groupby("key").usual.transform("first"))


def _respelt(text: pd.Series, variants: pd.DataFrame) -> pd.Series:
    return text.mask(text.isin(variants.index), text.map(variants.usual)) if len(variants) else text


def _share(variants: pd.DataFrame) -> float:
    return float(_rare(variants).rows.sum() / variants.rows.sum())


def _is_plainly_cased(label: str) -> bool:
    return label in (label.lower(), label.upper(), label.title(), label.capitalize())


def _are_slips(variants: pd.DataFrame, labels: pd.Index) -> bool:
    """Whether the rarer spellings are the usual ones, typed now and then with or without capitals."""
    rare = _rare(variants).index
    coded = np.mean([not _is_plainly_cased(label) for label in labels[:1000]]) > 0.25  # such as aB3x
    if not all(label.isupper() or (_is_plainly_cased(label) and not coded) for label in rare):
        return False
    words = not coded and variants.key.map(lambda key: bool(_WORD.search(key))).any()
    if not words and not all(map(_is_plainly_cased, variants.index)):  # such as mW and MW
        return False
    lone = len(rare) <= len(labels) / 4 and (variants.rows[rare] == 1).all()
    return bool((lone and words) or _share(variants) <= (SLIPS_IN_WORDS if words else SLIPS_IN_CODES))
