"""Scripted Serper, SearXNG and Jina Reader on loopback.

async with scripted_web(tmp_path) as web:
    web.results = [result("https://atlas.example/tower", "Eiffel Tower", "It is in Paris.")]
    checker.with_settings(**web.settings("serper"))
"""

import asyncio
from contextlib import asynccontextmanager

from aiohttp import web as http

from loopback import serving

SERPER_KEY, JINA_KEY = "serper-secret-5f1c", "jina_secret_77ab"
CONTROL_PAGE = "https://example.com/"


def result(url, title, snippet, date=None):
    return {"url": url, "title": title, "snippet": snippet, "date": date}


def page(content, title="", **fields):
    return {"title": title, "content": content} | fields


def reply(status, body=None, **headers):
    """Return a fault: a handler that answers with this JSON or text."""

    async def answer(_):
        if isinstance(body, dict | list):
            return http.json_response(body, status=status, headers=headers)
        return http.Response(text=body or "", status=status, headers=headers)

    return answer


def serper_error(status, message, **headers):
    return reply(status, {"message": message, "statusCode": status}, **headers)


def jina_error(code, name, status=None):
    body = {"data": None, "code": code, "name": name, "status": code * 100 + 1, "message": name}
    return reply(status or code, body)


async def stall(_):
    await asyncio.Event().wait()


async def hang_up(request):
    request.transport.abort()
    return http.Response()


ENGINES_DOWN = reply(200, {"results": [], "unresponsive_engines": [["google", "CAPTCHA"]]})


class ScriptedWeb:
    """`results` is a list, or a function of the query. A fault may stand for it, or for a page."""

    def __init__(self, folder):
        self.url = ""
        self.usage_file = folder / "usage.sqlite"
        self.results = []
        self.pages = {CONTROL_PAGE: page("This domain is for use in examples.")}
        self.search_fault = self.reader_fault = None
        self.next_faults = []
        """Each answers one search, before `search_fault`."""
        self.json_enabled = True
        self.queries, self.reads, self.strays, self.search_bodies = [], [], [], []

    def settings(self, provider="serper", **changes):
        return {
            "web_search": provider,
            "serper_url": f"{self.url}/serper",
            "serper_api_key": SERPER_KEY,
            "searxng_url": f"{self.url}/searxng",
            "jina_url": f"{self.url}/jina",
            "web_usage_file": self.usage_file,
            "web_searches_per_minute": 1e6,
            "web_pages_per_minute": 1e6,
            "web_attempts": 1,
        } | changes

    async def handle(self, request):
        if request.raw_path.startswith("/jina/"):
            return await self._jina(request)
        service = {"/serper/search": self._serper, "/searxng/search": self._searxng}
        if request.method != "POST" or request.path not in service:
            self.strays.append(request.raw_path)
            return http.Response(status=404)
        return await service[request.path](request)

    async def _serper(self, request):
        body = await request.json()
        if request.headers.get("X-API-KEY") != SERPER_KEY:
            return await serper_error(403, "Unauthorized.")(request)
        if not body.get("q"):
            return await serper_error(400, "Missing query parameter")(request)
        if callable(found := self._search(body)):
            return await found(request)
        names = {"url": "link"}
        organic = [{names.get(k, k): v for k, v in row.items() if v is not None} for row in found]
        found = {"organic": organic[: body.get("num", 10)]} if organic else {}
        return http.json_response({"searchParameters": body, "credits": 1} | found)

    async def _searxng(self, request):
        form = dict(await request.post())
        if not self.json_enabled:
            return http.Response(status=403, text="<h1>Forbidden</h1>")
        if not form.get("q"):
            return http.json_response({"error": "No query"}, status=400)
        if callable(found := self._search(form)):
            return await found(request)
        names = {"snippet": "content", "date": "publishedDate"}
        results = [{names.get(k, k): v for k, v in row.items()} for row in found]
        return http.json_response({"results": results, "unresponsive_engines": []})

    def _search(self, body):
        self.queries.append(body["q"])
        self.search_bodies.append(body)
        fault = self.next_faults.pop(0) if self.next_faults else self.search_fault
        return fault or (self.results(body["q"]) if callable(self.results) else self.results)

    async def _jina(self, request):
        if request.headers.get("Authorization") not in (None, f"Bearer {JINA_KEY}"):
            return await jina_error(401, "AuthenticationFailedError")(request)
        url = request.raw_path.removeprefix("/jina/")
        if not url:
            return http.json_response({"code": 200, "status": 20000, "data": {"usage1": "..."}})
        self.reads.append(url)
        missing = page("Page not found.", warning="Target URL returned error 404: Not Found")
        if callable(found := self.reader_fault or self.pages.get(url, missing)):
            return await found(request)
        return http.json_response({"code": 200, "status": 20000, "data": {"url": url} | found})


@asynccontextmanager
async def scripted_web(folder):
    web = ScriptedWeb(folder)
    async with serving(web.handle) as web.url:
        yield web
