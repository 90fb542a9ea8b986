import logging

logger = logging.getLogger(__name__)


class Mailer:
    def send(self, to: str, subject: str) -> None:
        logger.info("mail to %s: %s", to, subject)


def get_mailer() -> Mailer:
    return Mailer()
