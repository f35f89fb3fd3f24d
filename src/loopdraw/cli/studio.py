"""`loopdraw studio`"""

from typing import Annotated

from cyclopts import Parameter


def run(
    model: str | None = None,
    *,
    port: int = 8080,
    browser: Annotated[bool, Parameter(show_default=False)] = True,
) -> None:
    """Sculpt in the browser by dragging loops, and download the result for printing.

    Example: `loopdraw studio vases`

    Args:
        model: A model folder or a bundled name, to offer before the other bundled models.
        port: The port on 127.0.0.1; 0 takes any free one.
        browser: Open the page in the default browser.
    """
    import threading
    import webbrowser
    from concurrent.futures import ThreadPoolExecutor
    from contextlib import suppress

    from loopdraw.studio import StudioServer

    # The warm-up must end before Python begins to exit, for after that it can start no threads.
    with (
        ThreadPoolExecutor(1) as background,
        StudioServer(model, port) as server,
        suppress(KeyboardInterrupt),
    ):
        print(f"The studio is at {server.url} (Ctrl-C stops it)", flush=True)
        if browser:  # in a thread, since a browser may not return until it is closed
            threading.Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
        background.submit(server.models.warm_up)
        server.serve_forever()
