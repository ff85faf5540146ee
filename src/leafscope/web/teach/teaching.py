"""The projects and trainings of one server."""

from leafscope.web.services import Services


class Teaching:
    def __init__(self, services: Services) -> None:
        self._services = services

    def resume(self) -> None:
        """Called once the server listens."""
