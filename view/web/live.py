"""A 3D page that shows figures as they move, with a panel of controls. It needs the `live` extra."""

import atexit
import html
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from ...native.util.arguments import whole_number
from ..figure import PALETTE, Figure, drawable
from ..instances import instances_of
from ..render.camera import AIM_HEIGHT, FIELD_OF_VIEW
from ..render.renderer import Renderer, floor_of
from .browser import LOOPBACK, open_browser
from .live_server import start_server, stop_server
from .live_shapes import NearbyTerrain, ShapeGroup

if TYPE_CHECKING:
    import viser

# viser moves its camera by the keys that reach the document, and a slider takes the arrows once it has been dragged. So
# a key goes straight to the element on which viser listens for hotkeys. An image is the one way to run a script there.
_TAKE_KEYS = """<img hidden src="data:," onerror="window.keysTaken ??= !window.addEventListener('keydown', (event) => {
  const plain = !(event.ctrlKey || event.metaKey || event.altKey) && event.target.tagName != 'INPUT';
  if (!(event.isTrusted && plain && /^(Key|Arrow)/.test(event.code))) return;
  event.stopPropagation();
  document.documentElement.dispatchEvent(new KeyboardEvent('keydown', { key: event.key, code: event.code }));
}, true)">"""


class LivePage:
    """Serves at `url`, on the loopback address only, until it is closed. Port 0 takes a free one.

    It opens in a browser if `browser` is true and there is a display. Callbacks run on other threads than the caller's,
    so let them set a flag or fill a queue, and leave the simulator to its own loop.
    """

    def __init__(self, title: str = "Surefoot", *, port: int = 0, browser: bool = True) -> None:
        self._server = start_server(title, whole_number("port", port, 0, 65535))
        self._closed = False
        atexit.register(self.close)
        self.url = f"http://{LOOPBACK}:{self._server.get_port()}"
        self._server.gui.configure_theme(show_logo=False, show_share_button=False)  # sharing would leave the machine
        self._server.scene.configure_environment_map(None)  # plain lights cost far less where there is no GPU
        self._sky = self._server.scene.add_light_hemisphere("/sky", ground_color=(150, 150, 160), position=(0, 0, 1))
        self._low_sun = self._server.scene.add_light_directional("/low_sun", intensity=2.2, position=(-1, -3, 1.5))
        self._grid = self._server.scene.add_grid(
            "/floor", 200, 200, cell_color=(205, 211, 222), section_color=(170, 179, 196), fade_distance=30,
            shadow_opacity=0.25,
        )  # fmt: skip
        self._figures = ShapeGroup(self._server.scene, "/figures", is_terrain=False)
        self._terrain = NearbyTerrain(self._server.scene)
        self._has_keys = False
        self._framed: tuple[float, float] | None = None
        if browser:
            open_browser(self.url)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def show(
        self,
        figures: Figure | Sequence[Figure],
        *,
        follow: ArrayLike | None = None,
        floor: float | None = None,
        zoom: float = 0.8,
    ) -> None:
        """Replace what is shown, without waiting. The view follows the first figure, or the x and y of `follow`.

        A browser's camera begins at `zoom`, as a `Renderer` takes it.
        """
        if self._closed:
            raise ValueError("the page is closed. Open another LivePage.")
        posed = drawable(figures)
        floor, terrain = floor_of(posed, floor), posed[0].terrain if posed else None
        camera = Renderer(zoom=zoom).camera(posed, follow=follow, floor=floor)
        # The world slides under the followed point, which leaves the browser's camera to the user's mouse.
        origin = camera.eye + camera.distance * camera.axes[2]
        origin[2] = origin[2] - AIM_HEIGHT * posed[0].size[1] if terrain else floor
        if posed and posed[0].size != self._framed:
            self._framed, start = posed[0].size, self._server.initial_camera
            start.look_at = np.array([0, 0, posed[0].size[1] / 2])
            start.position, start.fov = start.look_at - camera.distance * camera.axes[2], FIELD_OF_VIEW
        shapes = instances_of(posed, camera.pixel / 2)  # a window is larger than a video
        with self._server.atomic():
            self._grid.position = (-(origin[0] % 1), -(origin[1] % 1), floor - origin[2])
            self._sky.intensity, self._low_sun.visible = (0.9, True) if terrain else (2.4, False)  # for its relief
            self._terrain.follow(terrain, origin, camera.distance)
            self._figures.replace(shapes, origin)

    def add_button(self, label: str, on_click: Callable[[], None]) -> None:
        self._server.gui.add_button(label).on_click(lambda _: on_click())

    def add_dropdown(self, label: str, options: Sequence[str], on_change: Callable[[str], None]) -> None:
        """The first option is chosen to begin with."""
        dropdown = self._server.gui.add_dropdown(label, list(options))
        dropdown.on_update(lambda _: on_change(dropdown.value))

    def add_slider(
        self, label: str, low: float, high: float, on_change: Callable[[float], None]
    ) -> Callable[[float], None]:
        """In hundredths. Returns the function that moves it, which does not call `on_change`."""
        slider = self._server.gui.add_slider(label, float(low), float(high), 0.01, float(np.clip(0, low, high)))
        moved = [slider.value]

        @slider.on_update
        async def _(event: "viser.GuiEvent[Any]") -> None:  # in the server's own loop, before any `move` can follow
            if event.client:
                moved[0] = slider.value
                on_change(moved[0])

        def move(value: float) -> None:
            if (value := round(float(np.clip(value, low, high)), 2)) != moved[0]:
                slider.value = moved[0] = value

        return move

    def add_keys(self, label: str, keys: Sequence[str], on_press: Callable[[], None]) -> None:
        """Each is a capital letter, or "arrowup" and its like. Keys then no longer move the camera."""
        if not self._has_keys:
            self._has_keys = bool(self._server.gui.add_html(_TAKE_KEYS))
        for key in keys:
            self._server.gui.add_command(label, hotkey=cast(Any, key)).on_trigger(lambda _: on_press())

    def add_download(self, label: str, filename: str, content: Callable[[], bytes]) -> None:
        """A button that saves what `content` gives at the time of the click."""

        def send(event: "viser.GuiEvent[Any]") -> None:
            if event.client:
                event.client.send_file_download(filename, content(), save_immediately=True)

        self._server.gui.add_button(label).on_click(send)

    def add_text(self, text: str = "") -> Callable[[str], None]:
        """A line of plain text. Returns the function that changes it."""
        line = self._server.gui.add_html("")

        def write(text: str) -> None:
            style = "padding:0 .75em .5em;font-size:.875em;white-space:pre-wrap"
            line.content = f'<div style="{style}">{html.escape(text)}</div>'

        write(text)
        return write

    def add_plot(
        self, title: str, names: Sequence[str], x_label: str = "step"
    ) -> Callable[[Mapping[str, ArrayLike]], None]:
        """A line for each name. Returns the function that takes lines' values by name, and plots them at 0, 1, 2...

        Lines may differ in length, and one that is not given stays as it was.
        """
        lines = {name: np.zeros(0) for name in names}
        strokes = ["rgb({:.0f},{:.0f},{:.0f})".format(*np.multiply(255, colour)) for colour in PALETTE]
        series: list[Any] = [
            {"label": name, "stroke": strokes[index % len(strokes)], "width": 2} for index, name in enumerate(lines)
        ]
        plot = self._server.gui.add_uplot(
            _padded(lines), ({"label": x_label}, *series), title=title, scales={"x": {"time": False}}, aspect=1.4
        )

        def draw(values: Mapping[str, ArrayLike]) -> None:
            if unknown := values.keys() - lines.keys():
                raise ValueError(f"the plot has no line {min(unknown)!r}. Its lines are {', '.join(lines)}.")
            lines.update({name: np.array(line, float).ravel() for name, line in values.items()})
            plot.data = _padded(lines)

        return draw

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            atexit.unregister(self.close)
            stop_server(self._server)


def _padded(lines: Mapping[str, np.ndarray]) -> tuple[np.ndarray, ...]:
    count = max(map(len, lines.values()), default=0)
    filled = (np.pad(line, (0, count - len(line)), constant_values=np.nan) for line in lines.values())
    return np.arange(count, dtype=float), *filled
