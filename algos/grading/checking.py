"""Checking submissions in parallel: one result for each submission and function."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from algos.grading.boosting import diagnose_adaboost
from algos.grading.discovery import FUNCTION_NAMES, Submission
from algos.grading.forest import diagnose_forest
from algos.grading.process import (
    CallError,
    ProcessError,
    ProcessTimeoutError,
    SubmissionProcess,
    Supervisor,
)
from algos.grading.subject import Diagnosis, Subject, UnexplainedError
from algos.grading.variants import ADVICE
from algos.text import replace_control_characters
from algos.workers import Threads

type Job = tuple[Submission, str]


class Verdict(StrEnum):
    CORRECT = "correct"
    MISTAKE = "mistake"
    UNEXPLAINED = "unexplained"
    ERROR = "error"
    TIMEOUT = "timeout"


@dataclass(frozen=True)
class CheckResult:
    submission: str
    function: str
    verdict: Verdict
    conventions: tuple[str, ...] = ()
    mistakes: tuple[str, ...] = ()
    evidence: tuple[str, ...] = ()  # a paragraph for each mistake, then any others
    counterexample: str | None = None  # the text of the table that `evidence` cannot explain
    submission_seconds: float = 0  # spent in the submission's process


def list_jobs(submissions: Sequence[Submission]) -> list[Job]:
    return [(submission, name) for submission in submissions for name in submission.definitions]


def iter_results(
    supervisor: Supervisor, jobs: Sequence[Job], thread_count: int | None = None
) -> Iterator[tuple[int, CheckResult]]:
    """Yield (index into `jobs`, result) in the order of completion."""
    return Threads(thread_count).completed(
        lambda shared, index: check_function(shared, *jobs[index]), supervisor, range(len(jobs))
    )


def check_function(supervisor: Supervisor, submission: Submission, name: str) -> CheckResult:
    """Check `name`, which is one of the sheet's functions or else an estimator class."""
    result = CheckResult(str(submission.path), name, Verdict.ERROR)
    if submission.error or submission.definitions[name] is None:
        return replace(result, evidence=(submission.error or f"No Python file defines {name}.",))
    try:
        with supervisor.open_process(submission) as process:
            result = _run_probes(process, str(submission.definitions[name]), result)
    except ProcessError as error:
        result = replace(result, evidence=(str(error),))
    return replace(result, evidence=tuple(map(replace_control_characters, result.evidence)))


def _run_probes(process: SubmissionProcess, path: str, result: CheckResult) -> CheckResult:
    diagnosis, verdict, failure, counterexample = Diagnosis(), Verdict.CORRECT, [], None
    is_estimator = result.function not in FUNCTION_NAMES
    try:
        reply = process.request("load", path=path, name=result.function, is_estimator=is_estimator)
        is_forest = (
            reply.fields.get("is_forest") if is_estimator else result.function == "myRForest"
        )
        subject = Subject(process, "M" if is_forest else "B", is_estimator)
        (diagnose_forest if is_forest else diagnose_adaboost)(subject, diagnosis)
    except UnexplainedError as error:
        verdict, failure = Verdict.UNEXPLAINED, [str(error)]
        counterexample = subject.format_table(error.probe)
    except (CallError, ProcessError) as error:
        verdict = Verdict.TIMEOUT if isinstance(error, ProcessTimeoutError) else Verdict.ERROR
        failure = [str(error), *(f"On import: {message}" for message in process.import_errors)]
    names = [name for name in ADVICE if name in diagnosis.mistakes]
    if names and failure:
        failure[0] = f"There may be more. {failure[0]}"
    advice = [f"{name}: {ADVICE[name]} {diagnosis.mistakes[name]}" for name in names]
    return replace(
        result,
        verdict=Verdict.MISTAKE if names else verdict,
        conventions=tuple(diagnosis.conventions),
        mistakes=tuple(names),
        evidence=(*advice, *failure, *diagnosis.notes),
        counterexample=counterexample,
        submission_seconds=process.elapsed_seconds,
    )
