"""Turns a question and its bare answer into the statement that they make together."""

import regex

from factstream.language.en.grammar import Tokens, main_verb
from factstream.language.en.words import (
    AUXILIARIES,
    BE,
    DO,
    capitalized,
    inflect,
    is_english_word,
    span_of,
    stems,
    tokenize,
    uncapitalized,
    verb_lemma,
    word_set,
)

_QUESTION_WORDS = word_set("who whom what which when where how")
_NO_ANSWERS = word_set("thanks answer response summary overview introduction hello hi")
_TIME_NOUNS = word_set("year month century decade")
_YES_OR_NO = regex.compile(
    r"(?i)(?:(?P<yes>yes)|no)(?:,? (?:it|he|she|they|you|we|there)"
    r" (?:is|are|was|were|do|does|did|has|have|can|may|will|won)"
    r"(?:n?['’]t| not)?)?"
)
_ANSWER_OPENER = regex.compile(
    r"(?i)^(?:the answer is|answer:|it(?: is| was|['’]s)|that would be) "
)


def is_yes_or_no(answer: str) -> bool:
    """Tell whether it only agrees or disagrees, as "No, you can't" does."""
    return bool(_YES_OR_NO.fullmatch(answer.strip(" .!")))


def statement_for(question: str, answer: str) -> str | None:
    """Return the statement, or None if the answer is more than a phrase or fits no pattern."""
    question = regex.sub(r"(?i)\b(wh\w+|how)['’]s\b", r"\1 is", question).rstrip("?. ")
    answer = _ANSWER_OPENER.sub("", answer).strip(" .!")
    tokens, reply = tokenize(question), tokenize(answer)
    # "Yes" to "Isn't it?" can mean either.
    if len(tokens) < 3 or not reply or any(token.is_negation for token in tokens):
        return None
    if tokens[0].lower in AUXILIARIES:
        if not (agreement := _YES_OR_NO.fullmatch(answer)):
            return None
        statement = _uninverted(question, tokens, negate=not agreement["yes"])
    elif len(reply) <= 8 and main_verb(reply) is None and _is_specific(reply):
        if stems(answer) <= stems(question):
            return None
        statement = _filled(question, tokens, uncapitalized(answer))
    else:
        return None
    return capitalized(statement) + "." if statement else None


def _is_specific(reply: Tokens) -> bool:
    """Tell "1925" and "in Paris" from "Sure" and "Great question"."""
    if any(
        token.text in ":?" or token.is_negation or token.tag in ("PRP", "UH") for token in reply
    ):
        return False
    if reply[0].tag.startswith("VB") and not reply[0].is_name:
        return False  # "It was built in 1925" is a statement already.
    if len(reply) == 1:
        return reply[0].tag.startswith(("NN", "CD")) and reply[0].lower not in _NO_ANSWERS
    named = (t.is_name and (t is not reply[0] or not is_english_word(t.text)) for t in reply)
    return any(named) or any(token.tag == "CD" for token in reply)


def _filled(question: str, tokens: Tokens, answer: str) -> str | None:
    preposition = tokens[0].lower if tokens[0].tag in ("IN", "TO") else ""
    asked = tokens[bool(preposition) :]
    word = asked[0].lower
    verbs = (i for i, t in enumerate(asked) if t.lower in AUXILIARIES or t.tag.startswith("VB"))
    verb = next(verbs, None)
    if word not in _QUESTION_WORDS or not verb or verb + 1 >= len(asked):
        return None
    about, rest = asked[1:verb], asked[verb:]
    if word == "how" and about and about[0].lower in ("many", "much"):
        answer += "".join(f" {t.text}" for t in about[1:] if t.lower not in answer.lower())
    elif word == "how" and about and about[0].tag in ("JJ", "RB") and rest[0].lower in BE:
        answer += "" if about[0].lower in answer else f" {about[0].text}"
    elif word == "how":
        return None

    asks_for_subject = rest[0].lower not in AUXILIARIES or rest[1].tag in ("VBN", "VBD", "IN")
    if word in ("who", "what", "which", "how") and asks_for_subject and not preposition:
        return f"{answer} {span_of(rest).of(question)}"
    if word in ("when", "where") or any(token.lower in _TIME_NOUNS for token in about):
        preposition = preposition or ("on" if regex.search(r"\b\d\d?\b", answer) else "in")
    elif (
        word in ("what", "which")
        and about
        and not (preposition or rest[0].lower in DO or rest[-1].tag == "IN")
    ):
        return f"{answer} {span_of(rest).of(question)}"
    if tokenize(answer)[0].tag == "IN" and not answer.startswith(("about", "around", "over")):
        preposition = ""
    statement = _uninverted(question, rest, negate=False)
    return statement and " ".join(filter(None, [statement, preposition, answer]))


def _uninverted(question: str, tokens: Tokens, negate: bool) -> str | None:
    """Turn "was the tower completed" into "the tower was completed"."""
    auxiliary, rest = tokens[0].lower, tokens[1:]
    if auxiliary in DO:
        verbs = [i for i, t in enumerate(rest) if i and not t.is_name and _is_base_verb(t.lower)]
        likely = [i for i in verbs if rest[i].tag.startswith("VB")]
        if not verbs:
            return None
        split = (likely or verbs)[0]
    else:
        predicates = (
            i
            for i, token in enumerate(rest)
            if i
            and token.lower != "of"
            and rest[i - 1].tag.startswith("NN")
            and token.tag.startswith(("VB", "IN", "DT", "JJ", "RB"))
        )
        split = next(predicates, len(rest))
    head = span_of(rest[:split]).of(question)
    tail = question[rest[split].start :] if split < len(rest) else ""
    if auxiliary in ("does", "did") and not negate:
        verb = inflect(rest[split].lower, "VBZ" if auxiliary == "does" else "VBD")
        return f"{head} {verb}{question[rest[split].end :]}"
    return " ".join(filter(None, [head, auxiliary, "not" if negate else "", tail]))


def _is_base_verb(word: str) -> bool:
    return verb_lemma(word) == word
