"""An HTTP server on loopback whose answers a test writes."""

from contextlib import asynccontextmanager

from aiohttp import web


@asynccontextmanager
async def serving(handler, port=0):
    """Yield the address of a server that gives every request to the aiohttp `handler`."""
    application = web.Application(client_max_size=64 << 20)
    application.router.add_route("*", "/{path:.*}", handler)
    runner = web.AppRunner(
        application, handler_cancellation=True, shutdown_timeout=0.01, access_log=None
    )
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", port).start()
    try:
        yield f"http://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()
