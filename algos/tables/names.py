"""What a column's name implies. Names are matched by whole words, so "humid" is not an id."""

import re

from algos.text import normalize_key

_WORD_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2}|Id\b)")
_WORD = re.compile(r"[^\W\d_]+|#")
# Individuals that are measured repeatedly.
_SUBJECT = (
    "animal|client|customer|donor|employee|mouse|participant|patient|person|player|respondent"
    "|speaker|student|u?subj|subject|volunteer"
)
_ENTITY = (
    f"{_SUBJECT}|account|case|cust|device|image|invoice|item|loan|member|obs|observation|order"
    "|passenger|product|record|ref|row|sample|serial|session|specimen|transaction|trial|user|visit"
)
_SUBJECT_NAME = re.compile(rf"(.* )?({_SUBJECT}|user|pid|mrn)( ?(id|no|nr|num|number|code|#))?")
_IDENTIFIER_NAME = re.compile(
    # "id", "patient_id", "PassengerId", "id_client", "order uuid"
    r"(.* )?(id|uid|uuid|guid|identifier)( (no|nr|num|number|code|[xy]))?|id \w+"
    # "userid", "sample_no", "Sample code number", "case #"
    rf"|(.* )?({_ENTITY}) ?(id|no|nr|num|(code )?number|code|key|index|idx|#)"
    rf"|{_SUBJECT}|case|sample|session|specimen|record|serial|pid|mrn|seqn|index|idx|nr|#|s[lr]? no"
    r"|row ?names?|unnamed|index level"
)
_CLASS_NAME = re.compile(
    r"(?!(n|no|num|number|count|total) )((?!per ).*(?<! per) )?"
    r"(class(es)?|classification|labels?|category|cluster|species|type|digit|genre|klasse|classe|clase)"
    r"( ?(id|no|number|code|index|idx|label))?"
)
_DATE_NAME = re.compile(r"(.* )?(date|datetime|timestamp|time stamp|datum|fecha)( .*)?")
_DURATION_NAME = re.compile(
    r"(.* )?(age|(year|yr|quarter|month|week|day|hour|minute|second)s?|time|alter|jahr|année|año)"
    r"( .*)?"
)
_CALENDAR_FIELDS = {
    "year": r"(.* )?(year|yr|yyyy)",
    "month": r"(.* )?(month|mnth|mon|mo)|mm",
    "day": r"(.* )?day( ?of ?month)?|dd|dy",
    "hour": r"(.* )?(hour|hr)|hh",
    "minute": r"(.* )?minute|min",
    "second": r"(.* )?second|sec",
}


def _split_words(name: str) -> str:
    """Return the words of `name` in lower case, separated by spaces: "userID_2" is "user id"."""
    return " ".join(_WORD.findall(normalize_key(_WORD_BOUNDARY.sub(" ", name[:200]))))


def is_identifier_name(name: str) -> bool:
    # "NO" is nitric oxide, and "no" may count votes.
    return name in ("No", "No.") or bool(_IDENTIFIER_NAME.fullmatch(_split_words(name)))


def is_subject_name(name: str) -> bool:
    return bool(_SUBJECT_NAME.fullmatch(_split_words(name)))


def is_class_name(name: str) -> bool:
    return bool(_CLASS_NAME.fullmatch(_split_words(name)))


def is_date_name(name: str) -> bool:
    return bool(_DATE_NAME.fullmatch(_split_words(name)))


def is_temporal_name(name: str) -> bool:
    """Return whether `name` denotes a date, an age or another measure of time."""
    return is_date_name(name) or bool(_DURATION_NAME.fullmatch(_split_words(name)))


def get_calendar_field(name: str) -> str | None:
    """Return "year", "month", "day", "hour", "minute" or "second" if `name` denotes it."""
    words = _split_words(name)
    return next(
        (f for f, pattern in _CALENDAR_FIELDS.items() if re.fullmatch(pattern, words)), None
    )
