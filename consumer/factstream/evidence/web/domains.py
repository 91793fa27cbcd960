"""Decides which sites may serve as evidence."""

import regex

from factstream.evidence.web.addresses import Link, is_within
from factstream.evidence.web.settings import WebSettings

# Anyone can publish there, so a claim would be checked against other posts.
_OPEN_TO_ALL = (
    "4chan.org bitchute.com blogspot.com bsky.app bsky.social discord.com facebook.com fb.com "
    "gab.com gettr.com instagram.com linkedin.com mastodon.social medium.com news.ycombinator.com "
    "nitter.net pastebin.com pinterest.com quora.com reddit.com rumble.com snapchat.com "
    "substack.com t.me telegram.me threadreaderapp.com threads.com threads.net tiktok.com "
    "truthsocial.com tumblr.com twitch.tv twitter.com vk.com weibo.com wordpress.com x.com "
    "xcancel.com youtu.be youtube.com"
)
# They show or lead to another site's page, which would get it past the lists.
_GO_BETWEENS = (
    "archive.is archive.ph archive.today bit.ly googleusercontent.com t.co tinyurl.com "
    "translate.goog web.archive.org"
)
# Satire and fiction would refute the truth.
_UNTRUE_BY_DESIGN = (
    "babylonbee.com clickhole.com fandom.com newsthump.com thebeaverton.com thedailymash.co.uk "
    "theonion.com uncyclopedia.co uncyclopedia.com"
)
DENIED_BY_DEFAULT = frozenset(f"{_OPEN_TO_ALL} {_GO_BETWEENS} {_UNTRUE_BY_DESIGN}".split())

# Mastodon servers and mirrors of social networks are too many to list, but their paths are alike.
_SOCIAL_PATH = regex.compile(r"^/@[^/]+(?:/\d+)?/?$|/status(?:es)?/\d{6}|^/profile/[^/]+/post/")
# An encyclopaedia's talk, user and draft pages are open to all too.
_BACK_PAGE = regex.compile(r"(?:^|/)(?:\w*talk|user|draft|wikipedia):")


class Domains:
    def __init__(self, settings: WebSettings) -> None:
        self._allowed = settings.web_allow_domains
        self._denied = settings.web_deny_domains
        self._references = settings.web_reference_domains
        # Allowing "com" is no decision about facebook.com.
        self._exceptions = [name for name in self._allowed if is_within(name, DENIED_BY_DEFAULT)]

    def admits(self, link: Link) -> bool:
        if is_within(link.host, self._denied):
            return False
        if is_within(link.host, self._exceptions):
            return True
        if self._allowed and not is_within(link.host, self._allowed):
            return False
        path = link.page[1]
        return not (
            is_within(link.host, DENIED_BY_DEFAULT)
            or _SOCIAL_PATH.search(path)
            or (self.is_reference(link) and _BACK_PAGE.search(path))
        )

    def is_reference(self, link: Link) -> bool:
        return is_within(link.host, self._references)
