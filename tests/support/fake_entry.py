"""An `Entry` whose question and notes are given by a test instead of loaded from a module."""

from dataclasses import dataclass

from tui.question import Question
from tui.questions import Entry


@dataclass(frozen=True)
class FakeEntry(Entry):
    question: Question
    notes: str = ""

    def load(self):
        return self.question

    def read_notes(self):
        return self.notes
