"""The registry of questions. Each has a module NAME and a notes file NAME.md in this package."""

from dataclasses import dataclass
from importlib import import_module, resources
from typing import Any

lazy from tui.question import Question


@dataclass(frozen=True)
class Entry:
    """A question's metadata, which tabs and `--help` use without importing its module."""

    name: str
    tab: str
    origin: str
    title: str

    def load(self) -> Question[Any]:
        question: Question[Any] = import_module(f"{__name__}.{self.name}").QUESTION
        return question

    def read_notes(self) -> str:
        """Return the notes as Markdown, with LaTeX between dollar signs."""
        return (resources.files(__name__) / f"{self.name}.md").read_text(encoding="utf-8")


SHEETS = {
    "HW2": "UNSW COMP9417 homework 2 (2023)",
    "HW3": "University of Minnesota CSCI 5525 homework 3",
}

SHEET_QUESTIONS = (
    Entry("adaboost", "AdaBoost", "HW3 Q4a", "AdaBoost's error as trees are added"),
    Entry("forest", "Forest", "HW3 Q4b", "A random forest's error as the feature set grows"),
    Entry("bound", "Bound", "HW3 Q1", "Why AdaBoost's training error falls exponentially"),
    Entry("combine", "Combine", "HW2 Q1a–d", "Gradient combination under squared loss"),
    Entry("logistic", "Logistic", "HW2 Q1e–g, HW3 Q3", "Gradient combination under logistic loss"),
    Entry("blend", "Blend", "HW2 Q2", "The best blend from leaderboard scores alone"),
    Entry("newton", "Newton", "HW2 Q3", "Newton's method in one dimension and many"),
    Entry("convexity", "Convexity", "HW3 Q2", "Is squared loss convex behind a sigmoid or a ReLU?"),
    Entry("convolution", "Conv", "HW3 EC1", "Convolution as a matrix product"),
)
COMPARE = Entry("compare", "Models", "any table", "The best model, and how far to trust it")
QUESTIONS = (*SHEET_QUESTIONS, COMPARE)

BY_NAME = {entry.name: entry for entry in QUESTIONS}
