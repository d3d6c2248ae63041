"""What a run's reader thinks of it."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

Rating = Literal["up", "down"]

_COMMENT_CHARACTERS = 2000


class Feedback(BaseModel, frozen=True):
    rating: Rating
    comment: str


class NewFeedback(BaseModel):
    model_config = ConfigDict(extra="forbid")

    rating: Rating | None = Field(description="Null takes the rating back, with its comment.")
    comment: str | None = Field(
        default=None,
        max_length=_COMMENT_CHARACTERS,
        description="If it is left out, an earlier comment stays for as long as its rating does.",
    )

    def after(self, earlier: Feedback | None) -> Feedback | None:
        """What holds once this has been given."""
        if self.rating is None:
            return None
        kept = earlier.comment if earlier and earlier.rating == self.rating else ""
        return Feedback(rating=self.rating, comment=kept if self.comment is None else self.comment.strip())
