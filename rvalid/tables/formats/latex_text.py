"""Text as LaTeX source that prints it as typed, under pdflatex with no packages."""

import re
import unicodedata


def _pairs(characters: str, names: str, pattern: str) -> dict[str, str]:
    return {character: pattern % name for character, name in zip(characters, names.split(), strict=True)}


_COMMANDS = {
    **{character: "\\" + character for character in "#$%&_{}"},
    # After \\ or a rule, a bare [ or * would be read as an argument.
    **{character: "{" + character + "}" for character in "[]*"},
    '"': r"\texttt{\char34}",  # The default text font has no straight quote.
    "\t": " ",
    "\n": " ",
    "\xa0": "~",
    "\xad": r"\-",
    **dict.fromkeys("\u2009\u202f", r"\,"),
    **dict.fromkeys("\u200b\ufeff", ""),
    **dict.fromkeys("\u2010\u2011", "-{}"),
    **_pairs(
        "\\<>|^`–—‘’“”•°§¶†‡©®™€£¥¢‰¡¿ªº½¼¾",
        "backslash less greater bar asciicircum asciigrave endash emdash quoteleft quoteright quotedblleft "
        "quotedblright bullet degree section paragraph dagger daggerdbl copyright registered trademark euro sterling "
        "yen cent perthousand exclamdown questiondown ordfeminine ordmasculine onehalf onequarter threequarters",
        r"\text%s{}",
    ),
    **_pairs("ßæÆœŒøØłŁı…", "ss ae AE oe OE o O l L i dots", r"\%s{}"),
    **_pairs(
        "ðÐþÞđĐŋŊ«»‹›„‚",
        "dh DH th TH dj DJ ng NG guillemotleft guillemotright guilsinglleft guilsinglright quotedblbase quotesinglbase",
        r"{\fontencoding{T1}\selectfont\%s}",
    ),
    **_pairs(
        "αβγδεϵζηθϑικλμµνξπρσςτυφϕχψωΓΔ∆ΘΛΞΠΣΥΦΨΩ",
        "alpha beta gamma delta varepsilon epsilon zeta eta theta vartheta iota kappa lambda mu mu nu xi pi rho sigma "
        "varsigma tau upsilon varphi phi chi psi omega "
        "Gamma Delta Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega",
        r"$\%s$",
    ),
    **_pairs("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "A B E Z H I K M N O P T X o", "%s"),
    **_pairs(
        "~∼≤≥≠≈≡±∓×÷·⋅∞√∑∏∫∂∈∩∪∝¬→←↔↑↓⇒ℓ✓",
        "sim sim leq geq neq approx equiv pm mp times div cdot cdot infty surd sum prod int partial in cap cup propto "
        "neg rightarrow leftarrow leftrightarrow uparrow downarrow Rightarrow ell surd",
        r"$\%s$",
    ),
    **_pairs("−′″", "- ' ''", "$%s$"),
}
_ABOVE = 230  # Unicode's combining class.
_OGONEK = "\u0328"
_ACCENTS = {
    **_pairs("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c", "` ' ^ ~ = u . \" r H v", "\\%s"),
    **_pairs("\u0323\u0326\u0327\u0331", "d textcommabelow c b", "\\%s"),
    _OGONEK: r"\fontencoding{T1}\selectfont\k",
}
_MATH_ACCENTS = _pairs("\u0301\u0302\u0303\u0304\u0307\u0308", "acute hat tilde bar dot ddot", r"\%s")
_SCRIPTS = {"<super>": r"\textsuperscript{%s}", "<sub>": r"\textsubscript{%s}"}
_LETTER = re.compile(".[\u0300-\u036f]*", re.DOTALL)
_LIGATURE = re.compile(r"([-',])(?=\1)")


def escape(text: str) -> str:
    """Characters that pdflatex has no font for are left as they are, so the result is ASCII unless there are some."""
    source = "".join(map(_letter, _LETTER.findall(text)))
    return re.sub(r"(?<= ) ", r"\\ ", _LIGATURE.sub(r"\1{}", source))


def _letter(letter: str) -> str:
    if letter in _COMMANDS or letter.isascii():
        return _COMMANDS.get(letter, letter)
    kind = unicodedata.decomposition(letter[0]).partition(" ")[0]
    if kind.startswith("<"):
        source = _SCRIPTS.get(kind, "%s") % escape(unicodedata.normalize("NFKD", letter))
    else:
        source = _accented(*unicodedata.normalize("NFD", letter))
    return source if source.isascii() else letter


def _accented(base: str, *marks: str) -> str:
    """A mark that cannot be set on this base is left in."""
    source = _COMMANDS.get(base, base)
    if source.startswith("$"):
        accents = "".join(_MATH_ACCENTS.get(mark, mark) + "{" for mark in reversed(marks))
        return f"${accents}{source[1:-1]}{'}' * len(marks)}$"
    if not source.isalnum() or (_OGONEK in marks and len(marks) > 1):
        return source + "".join(marks)
    if base == "i" and any(unicodedata.combining(mark) == _ABOVE for mark in marks):
        source = r"\i"
    for mark in marks:
        source = f"{_ACCENTS.get(mark, mark)}{{{source}}}"
    return f"{{{source}}}" if _OGONEK in marks else source
