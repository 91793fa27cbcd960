"""Rules that set aside what is not asserted, and make the other sentences self-contained."""

from collections.abc import Sequence
from dataclasses import dataclass

import regex

from factstream.language.en import stance
from factstream.language.en.detection import is_english
from factstream.language.en.grammar import main_verb, names, subject
from factstream.language.en.questions import statement_for
from factstream.language.en.references import Discourse
from factstream.language.en.words import BE, capitalized, is_english_word, tokenize
from factstream.language.markup import Sentence
from factstream.language.sentences import split_sentences
from factstream.verify.steps import Claim, Finding
from factstream_schemas import Label

MAX_CLAIM_CHARACTERS = 1200
MAX_PROMPT_CHARACTERS = 2000
_LABEL = regex.compile(r"(?P<label>[^:.!?\"“]{1,60}): (?P<rest>[^\"“].*)")
_STATES_FACT = regex.compile(r"(?i)(?:facts?|truth|reality):|in (?:fact|reality)\b")
_SLANG = r"lol|lmao|omg|btw|fyi|tbh|ngl|smh|wtf|ugh|haha+|wake up(?: people| sheeple)?"
# These are also ordinary words or parts of names, so they are chatter only before punctuation.
_ASIDES = (
    r"wow|yo|hey|ok|okay|bro|guys|folks|psa|just so you know|fun fact|breaking(?: news)?|yes|no"
    r"|sure|well|so|also|however|actually|additionally|moreover|furthermore|in fact|in addition"
    r"|for example|for instance|overall|honestly"
)
_OPENING_CHATTER = regex.compile(
    rf"(?i)^(?:(?:(?:{_SLANG}|but|and)[\s,:!]+|(?:{_ASIDES})(?:[,:!]+| -)\s+)(?:@\S+\s+)*)+(?=\S)"
)
_CLOSING_CHATTER = regex.compile(rf"(?i)(?:[\s,]+(?:{_SLANG}|fr fr)){{1,4}}(?=[.!]*$)")


@dataclass(frozen=True)
class Candidate:
    claim: Claim
    wording: str
    """What the classifier judges."""
    reason_if_dropped: str


def screen(sentences: Sequence[Sentence], prompt: str | None) -> list[Candidate | Claim | Finding]:
    prompt = (prompt or "")[-MAX_PROMPT_CHARACTERS:]
    asked = [span.of(prompt) for span in split_sentences(prompt)]
    questions = [text for text in asked if stance.is_question(text)]
    discourse = Discourse()
    discourse.introduce(questions[-1] if questions else prompt)
    answer = _bare_answer(questions, sentences)

    screened: list[Candidate | Claim | Finding] = []
    disowned = False
    for position, sentence in enumerate(sentences):
        text = sentence.plain
        following = sentences[position + 1].plain if position + 1 < len(sentences) else ""
        if sentence.kind in ("heading", "table_header") or text.endswith(":"):
            disowned = stance.announces_falsehoods(text[:MAX_CLAIM_CHARACTERS])
        if answer and not position:
            discourse.read(answer)
            screened.append(Claim(answer) if is_english(answer) else _OTHER_LANGUAGE)
        elif finding := _ruled_out(sentence, following[:MAX_CLAIM_CHARACTERS]):
            if finding.reason in ("heading", "question", "lead_in"):
                discourse.introduce(text)
            elif finding.reason not in ("code", "no_words"):
                discourse.forget()
            screened.append(finding)
        elif disowned and not _STATES_FACT.match(text):
            screened.append(Finding(Label.NOT_CHECKWORTHY, "quoted_to_reject"))
        else:
            screened.append(_candidate(text, discourse))
    return screened


def _bare_answer(questions: Sequence[str], sentences: Sequence[Sentence]) -> str | None:
    """Return the statement that the opening phrase makes, if it answers one question alone."""
    if len(questions) != 1 or not sentences or sentences[0].kind != "prose":
        return None
    first, *rest = (sentence.plain[:MAX_CLAIM_CHARACTERS] for sentence in sentences[:2])
    opens_a_list = any(main_verb(tokenize(text)) is None for text in rest if text)
    return None if opens_a_list else statement_for(questions[0], first)


_OTHER_LANGUAGE = Finding(Label.UNCHECKED, "unsupported_language")


def _ruled_out(sentence: Sentence, following: str) -> Finding | None:
    text = sentence.plain
    if sentence.kind == "code":
        return Finding(Label.NOT_CHECKWORTHY, "code")
    if not any(map(str.isalnum, text)):
        return Finding(Label.NOT_CHECKWORTHY, "no_words")
    if len(text) > MAX_CLAIM_CHARACTERS:
        return Finding(Label.UNCHECKED, "sentence_too_long")
    if not is_english(text):
        return _OTHER_LANGUAGE
    text = without_chatter(text)
    has_verb = main_verb(tokenize(text)) is not None
    reasons = {
        "question": stance.is_question(text),
        "heading": sentence.kind == "table_header" or (sentence.kind == "heading" and not has_verb),
        "lead_in": text.endswith(":") and not has_verb,
        "quoted_to_reject": sentence.crossed_out
        or stance.quotes_to_reject(text)
        or stance.denies_previous(following),
        "hypothetical": stance.is_hypothetical(text),
        "opinion": stance.is_opinion(text),
    }
    reason = next((reason for reason, applies in reasons.items() if applies), None)
    return Finding(Label.NOT_CHECKWORTHY, reason) if reason else None


def _candidate(plain: str, discourse: Discourse) -> Candidate | Claim:
    wording = without_chatter(plain)
    reading = discourse.read(_without_label(wording, discourse))
    claim = Claim(reading.text, reading.alternatives, reading.ambiguous)
    if _reports_a_deed(wording):
        return claim
    return Candidate(claim, wording, "request" if stance.is_imperative(wording) else "not_factual")


def _reports_a_deed(text: str) -> bool:
    """That someone named did something is always a claim, whatever the classifier thinks."""
    tokens = tokenize(text)
    verb = main_verb(tokens)
    if verb is None or tokens[verb].lower in BE or verb + 2 >= len(tokens):
        return False
    head = subject(tokens)
    named = head[-1].is_name and head[0] is tokens[0] and ":" not in text
    return named and tokens[verb].is_past and tokens[verb + 1].tag not in ("IN", "TO")


def without_chatter(text: str) -> str:
    core = _CLOSING_CHATTER.sub("", _OPENING_CHATTER.sub("", text))
    core = regex.sub(r"(?<!\w)@(?=\w)", "", regex.sub(r"(?<![?!])!+$", ".", core))
    return capitalized(core or text)


def _without_label(text: str, discourse: Discourse) -> str:
    """Turn "Height: It is tall" into "It is tall", and "Height: 330 m" into a sentence."""
    match = _LABEL.fullmatch(text)
    if match is None or main_verb(label := tokenize(match["label"])) is not None:
        return text
    rest = tokenize(match["rest"])
    is_name = any(t.is_name and not is_english_word(t.text) for t in label)
    if is_name:
        discourse.introduce(match["label"])
    if (
        label[0].tag == "IN"
        or label[0].lower == "according"
        or regex.fullmatch(r"\d{4}", match["label"])
    ):
        # "Before 1991:" and "According to critics:" limit what follows.
        return (
            f"{match['label']}, {match['rest']}"
            if label[0].tag != "CD"
            else f"In {match['label']}, {match['rest']}"
        )
    if len(label) > 1 and all(token.is_name for token in (*label, rest[0])):
        # The colon may be inside a title.
        return text
    if main_verb(rest) is not None:
        # A name before a colon may be a speaker, who stays unless the rest is about them.
        speaker = (
            is_name and not rest[0].tag.startswith("PRP") and rest[0].text not in match["label"]
        )
        return text if speaker else capitalized(match["rest"])
    is_value = bool(names(rest)) or any(token.tag == "CD" for token in rest)
    if is_value and not is_name and len(label) <= 3 and label[-1].tag.startswith("NN"):
        return f"Its {match['label'].lower()} is {match['rest']}"
    return text
