from earmark import EarmarkError


class SiteError(EarmarkError):
    """The page cannot be built, served or written."""
