"""Drawing of a `Surface` as a wireframe with hidden-line removal.

World coordinates are normalized: x and y span [0, 1], and z spans [0, BOX_HEIGHT].
"""

import numpy as np
from rich.cells import cell_len
from rich.text import Text

from algos.arrays import Bools, Floats
from algos.text import replace_control_characters
from tui.render.terminal.plots.canvas import DOTTED, Canvas
from tui.render.terminal.plots.frame import layout_frame
from tui.render.terminal.plots.scales import Scale, compute_range, transform_values
from tui.render.terminal.style import MARKERS, PlotStyle, make_legend_entry
from tui.results import Axis, Surface

BOX_HEIGHT = 0.6
MESH_SIZE = 121  # points along each side of the resampled mesh
GRIDLINE_SPACING = 7  # in dots
MAX_HORIZONTAL_STRETCH = 2.2  # of the projection, to fill a wide canvas
LABEL_COORDINATES = (-0.07, 1.07)  # the x or y of the axis labels, just outside the base
OCCLUSION_TOLERANCE = 0.005  # in z


def draw_surface(
    surface: Surface,
    width: int,
    height: int,
    style: PlotStyle,
    show_legend: bool,
    azimuth: float,
    elevation: float,
) -> list[Text]:
    scales = [_fit_linear_scale(values) for values in (surface.x, surface.y, surface.z)]
    x_range, y_range, z_range = (
        f"{label} {scale.low:.4g} to {scale.high:.4g}"
        for label, scale in zip(surface.labels, scales, strict=True)
    )
    surface_color, path_color = style.get_series_color(0), style.get_series_color(1)
    legend_entries = []
    if show_legend and surface.path is not None and surface.path_label:
        segment = style.get_legend_handle("solid")[0]
        handle = segment + MARKERS[0] + segment
        legend_entries.append(make_legend_entry(handle, path_color, surface.path_label))
    axis_labels = (f"↑ {z_range}", f"{x_range}, {y_range}")
    frame = layout_frame(surface.title, axis_labels, legend_entries, width, height)
    canvas = Canvas(width, frame.body_height, style)
    mesh = _resample_mesh(surface, scales)
    camera = OrthographicCamera(azimuth, elevation, mesh, canvas.resolution)

    corners = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 0, 0]], dtype=float)
    base_edges = np.linspace(corners[:-1], corners[1:], MESH_SIZE, axis=1)
    canvas.draw_line(
        camera.project_polylines(base_edges), style.muted_color, DOTTED, background=True
    )
    dot_count = min(canvas.resolution[0] / 2, canvas.resolution[1])
    interval_count = int(np.clip(dot_count // GRIDLINE_SPACING, 4, 20))
    mesh_indices = np.linspace(0, MESH_SIZE - 1, interval_count + 1).round().astype(int)
    gridlines = np.concatenate([mesh[mesh_indices], mesh.transpose(1, 0, 2)[mesh_indices]])
    canvas.draw_line(
        camera.project_polylines(gridlines), surface_color, background=style.uses_braille
    )
    _draw_base_labels(canvas, camera, surface.labels, scales)
    if surface.path is not None:
        coordinates = list(map(Scale.normalize_values, scales, surface.path.T, strict=True))
        path = camera.project_points(np.column_stack(coordinates) * [1, 1, BOX_HEIGHT])
        canvas.draw_line(path, path_color)
        canvas.draw_markers(path[:: 1 + len(path) // 40], MARKERS[0], path_color)
    return frame.surround_body(canvas.render_lines())


class OrthographicCamera:
    """A projection that fits `mesh` to the canvas. Angles are in degrees, as in matplotlib."""

    def __init__(
        self, azimuth: float, elevation: float, mesh: Floats, resolution: tuple[int, int]
    ) -> None:
        theta, phi = np.radians([azimuth, elevation])
        self.mesh = mesh
        # The unit vector from the scene toward the camera.
        self.direction = np.array(
            [np.cos(phi) * np.cos(theta), np.cos(phi) * np.sin(theta), np.sin(phi)]
        )
        right = np.array([-np.sin(theta), np.cos(theta), 0])
        self.projection = np.column_stack([right, np.cross(self.direction, right)])
        label_corners = [[x, y, 0] for x in LABEL_COORDINATES for y in LABEL_COORDINATES]
        projected = np.concatenate([mesh.reshape(-1, 3), label_corners]) @ self.projection
        low, high = np.nanmin(projected, axis=0), np.nanmax(projected, axis=0)
        self.center = (low + high) / 2
        self.span = np.maximum(high - low, 0.1)
        min_x_span = self.span[1] * resolution[0] / resolution[1] / MAX_HORIZONTAL_STRETCH
        self.span[0] = max(self.span[0], min_x_span)

    def project_points(self, points: Floats) -> Floats:
        """Map world coordinates of shape (..., 3) to canvas coordinates of shape (..., 2)."""
        return np.asarray((points @ self.projection - self.center) / self.span + 0.5)

    def project_polylines(self, polylines: Floats) -> Floats:
        """Project shape (line_count, point_count, 3) to one path, with gaps where occluded."""
        separators = np.full((len(polylines), 1, 3), np.nan)
        points = np.concatenate([polylines, separators], axis=1).reshape(-1, 3)
        points[self._compute_occlusion_mask(points)] = np.nan
        return self.project_points(points)

    def _compute_occlusion_mask(self, points: Floats) -> Bools:
        """A point is occluded if its ray to the camera has samples above and below the mesh."""
        rays = np.nan_to_num(points)[:, None] + np.linspace(0.03, 1.4, 40)[:, None] * self.direction
        columns, rows = np.rint(rays[..., :2].clip(0, 1).T * (MESH_SIZE - 1)).astype(int)
        clearance = rays[..., 2] - self.mesh[rows.T, columns.T, 2]
        clearance[(np.abs(rays[..., :2] - 0.5) > 0.5).any(axis=2)] = np.nan  # outside the mesh
        above_mask, below_mask = clearance > OCCLUSION_TOLERANCE, clearance < -OCCLUSION_TOLERANCE
        return np.asarray(above_mask.any(axis=1) & below_mask.any(axis=1))


def _fit_linear_scale(values: Floats) -> Scale:
    axis = Axis("")
    return Scale(axis, *compute_range(transform_values(axis, values)), integer_ticks=False)


def _resample_mesh(surface: Surface, scales: list[Scale]) -> Floats:
    """Interpolate bilinearly to world coordinates of shape (MESH_SIZE, MESH_SIZE, 3)."""
    samples = np.linspace(0, 1, MESH_SIZE)
    x_scale, y_scale, z_scale = scales
    if surface.z.size:
        z = z_scale.normalize_values(surface.z) * BOX_HEIGHT
        for positions in (x_scale.normalize_values(surface.x), y_scale.normalize_values(surface.y)):
            order = np.argsort(positions)
            z = np.array([np.interp(samples, positions[order], row[order]) for row in z]).T
    else:
        z = np.full((MESH_SIZE, MESH_SIZE), np.nan)
    return np.dstack([*np.meshgrid(samples, samples), z])


def _draw_base_labels(
    canvas: Canvas, camera: OrthographicCamera, labels: tuple[str, str, str], scales: list[Scale]
) -> None:
    """Draw the axis label and outermost tick labels along each of the base's two front edges."""
    for axis_index in (0, 1):
        edge = LABEL_COORDINATES[1 if camera.direction[1 - axis_index] > 0 else 0]
        # The middle of the edge is reserved for the axis label.
        ticks = [tick for tick in scales[axis_index].compute_ticks(5) if abs(tick[0] - 0.5) > 0.15]
        axis_label = (0.5, replace_control_characters(labels[axis_index]))
        for position, text in [*ticks[:1], *ticks[-1:], axis_label]:
            point = [position, edge, 0] if axis_index == 0 else [edge, position, 0]
            x, y = camera.project_points(np.array(point, dtype=float)).clip(0, 1)
            text = text[: canvas.column_count // 4]
            if cell_len(text) != len(text):  # a double-width character would shift the row
                continue
            row = round((1 - y) * (canvas.row_count - 1))
            start = round(x * (canvas.column_count - 1)) - len(text) // 2
            start = np.clip(start, 0, canvas.column_count - len(text))
            for column, character in enumerate(text, start):
                canvas.set_cells((row, column), character, "")
