"""How long work tells whoever is waiting. The command draws it; by default it goes unsaid."""


class Progress:
    def begin(self, title: str) -> None:
        """A new stage has started."""

    def advance(self, share: float, status: str = "") -> None:
        """So much of the stage is done, from 0 to 1."""

    def note(self, message: str) -> None:
        """Something that the user should know."""
