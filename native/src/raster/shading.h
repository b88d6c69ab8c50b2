// The colours of figures and terrain, from 0 to 255, and their shadows. Directions are in the camera's frame.
#pragma once

#include "raster/layer.h"

namespace surefoot::raster {

inline double saturate(double value) { return std::min(1.0, std::max(0.0, value)); }

// Sun, sky, a highlight, and darker edges that part one limb from the next.
struct FigureShader {
  Point up, sun, halfway = unit(sun - Point{0, 0, 1});

  Point operator()(Point paint, Point normal) const {
    const double light =
        (168 + 33 * dot(normal, up) + 107 * std::max(dot(normal, sun), 0.0)) * (0.76 - 0.24 * normal.z);
    double gloss = std::max(dot(normal, halfway), 0.5);
    for (int squarings = 0; squarings < 5; ++squarings) gloss *= gloss;
    const auto channel = [=](double own) { return std::min(own * light + 46 * gloss, 255.0); };
    return {channel(paint.x), channel(paint.y), channel(paint.z)};
  }
};

// Matt, with the floor's tiles laid on it from above, and fading into the sky. White and level, it is like the floor.
struct TerrainShader {
  Point east, north, up, sun, sky;
  double eye_east, eye_north, tile, haze, pixel;  // lengths in metres; `pixel` is a pixel's side at unit depth

  // The share of the surface's own colour that is left at a depth. It is close to exp(-(depth / haze)^2).
  double clearness(double depth) const {
    const double root = saturate(1 - depth * depth / (4 * haze * haze));
    return root * root * root * root;
  }

  // How much a shadow darkens it. Nothing where the sun grazes it, since a shadow map is not to be trusted there.
  double exposure(const Facet& facet, double depth) const {
    return saturate(2 * dot(facet.plane, sun) - 0.5) * clearness(depth);
  }

  Point operator()(Point paint, const Facet& facet, Point ray, double depth) const {
    const Point normal = facet.normal(ray);
    const double slant = 1 / dot(facet.plane, ray);
    const auto wave = [&](Point axis, double eye) {  // pixels to the nearest edge, with a sign that alternates by tile
      const double along = dot(axis, ray), skew = along * slant;
      const double across = std::abs(axis.x - skew * facet.plane.x) + std::abs(axis.y - skew * facet.plane.y);
      const double phase = (eye + depth * along) / (2 * tile) + 0.25;
      const double distance = (std::abs(phase - std::rint(phase)) - 0.25) * 2 * tile;
      return std::min(1.0, std::max(-1.0, distance / (depth * pixel * across)));
    };
    const double checks = wave(east, eye_east) * wave(north, eye_north), rise = dot(normal, up);
    const double tiles = 1 - saturate(2 * rise - 0.6) * (0.013 * checks + 0.1 * (1 - std::abs(checks)));
    const double light = tiles * (0.5 + 0.06 * rise + 0.41 * std::max(dot(normal, sun), 0.0));
    const Point lit = light * Point{paint.x * sky.x, paint.y * sky.y, paint.z * sky.z};
    return sky + clearness(depth) * (lit - sky);
  }
};

// What `cast` left, and the map from the camera's frame into its own.
struct ShadowMap {
  const float* depths;
  int width, height;
  Transform transform;
  double border;  // the texels over which shadows fade out at its sides

  // The share of the four nearest texels that hide a point from the sun (Reeves, Salesin and Cook, 1987).
  double shadow(Point point) const {
    const Point own = transform(point) - Point{0.5, 0.5, 0};
    if (!(own.x > 0 && own.y > 0 && own.x < width - 1 && own.y < height - 1)) return 0;
    const int column = static_cast<int>(own.x), row = static_cast<int>(own.y);
    const float* at = depths + std::size_t(row) * width + column;
    const double x = own.x - column, y = own.y - row;
    const auto line = [&](const float* pair) { return (1 - x) * (pair[0] < own.z) + x * (pair[1] < own.z); };
    const double inside = std::min({own.x, own.y, width - 1 - own.x, height - 1 - own.y});
    return ((1 - y) * line(at) + y * line(at + width)) * saturate(inside / border);
  }
};

}  // namespace surefoot::raster
