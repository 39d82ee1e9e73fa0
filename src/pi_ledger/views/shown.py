"""The gate that a session passes before any of it is written to a file."""

from pi_ledger.capture.scrub import mask_secrets, remove_content
from pi_ledger.capture.settings import Audit
from pi_ledger.model.session import Session


def fit_to_write(session: Session, content: bool, audit: Audit | None = None) -> Session:
    return mask_secrets(session, (audit or Audit()).redactor_for_files()) if content else remove_content(session)
