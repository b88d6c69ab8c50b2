// A visibility buffer: the nearest triangle at each sample. Shading comes after, once for each triangle in a pixel.
#pragma once

#include <cstdlib>
#include <memory>
#include <new>

#include "raster/triangles.h"

namespace surefoot::raster {

constexpr int kSamples = 2;  // along a pixel's side

// A triangle that is seen. Its normals face the eye.
class Facet {
 public:
  Facet(const Instance& mesh, const std::int32_t* face) {
    constexpr double kCrease = 0.8;  // as in MuJoCo, a corner whose normal is further from the face's takes the face's
    Point corners[3];
    for (int i = 0; i < 3; ++i) corners[i] = mesh.transform(point_at(mesh.vertices + 3 * face[i]));
    plane = unit(cross(corners[1] - corners[0], corners[2] - corners[0]));
    const double side = dot(plane, corners[0]) < 0 ? 1 : -1;
    for (int i = 0; i < 3; ++i) {
      const Point own = mesh.transform.normal(point_at(mesh.normals + 3 * face[i]));
      const Point normal = dot(own, plane) > kCrease ? own : plane;
      // A ray's barycentric weight of a corner is in proportion to its triple product with the other two.
      const Point weight = cross(corners[(i + 2) % 3], corners[(i + 1) % 3]);
      normals_ = {normals_.x + weight.x * normal, normals_.y + weight.y * normal, normals_.z + weight.z * normal, {}};
    }
    plane = side * plane;
  }

  Point normal(Point ray) const { return unit(normals_.turn(ray)); }

  Point plane;

 private:
  Transform normals_{};
};

class Layer {
 public:
  Layer(const Pinhole& camera, const std::vector<Instance>& meshes)
      : camera_(camera), meshes_(meshes), nearness_(zeros<float>()), owners_(zeros<std::uint32_t>()) {
    std::vector<Point> points, projected;
    for (std::uint32_t index = 0; index < meshes.size(); ++index) {
      const Instance& mesh = meshes[index];
      place_vertices(mesh, points);
      projected.resize(points.size());
      for (std::size_t i = 0; i < points.size(); ++i) projected[i] = camera.project(points[i]);
      for (std::uint32_t face = 0; face < mesh.face_count; ++face) add(index, face, points, projected);
    }
  }

  // Lays the layer over a picture, wherever it is nearer than `scene`, which then takes its nearness.
  // `shade(instance, facet, ray, depth, pixel)` gives a colour from 0 to 255, and `colours` ends in each instance's
  // opacity. What is hidden by something over `veil` in front of it still shows, faintly.
  template <class Shade>
  void blend(std::uint8_t* picture, float* scene, const float* colours, double veil, Shade&& shade) {
    constexpr float kBias = 0.9997f;  // a surface that coincides with the scene's stays behind it, and does not flicker
    constexpr double kFaint = 0.45;
    for (int row = top_ / kSamples; row * kSamples < bottom_; ++row) {
      for (int column = left_ / kSamples; column * kSamples < right_; ++column) {
        const std::size_t pixel = std::size_t(row) * (camera_.width / kSamples) + column;
        Point sum{}, colour{};
        double cover = 0;
        std::uint32_t shaded = 0;
        for (int sample = 0; sample < kSamples * kSamples; ++sample) {
          const int x = column * kSamples + sample % kSamples, y = row * kSamples + sample / kSamples;
          const std::size_t at = std::size_t(y) * camera_.width + x;
          const std::uint32_t owner = owners_[at];
          if (!owner) continue;
          const std::uint32_t instance = drawn_[owner - 1].instance;
          double weight = colours[4 * instance + 3] / (kSamples * kSamples);
          if (nearness_[at] * kBias > scene[at]) {
            scene[at] = nearness_[at];
          } else {
            weight *= kFaint * std::clamp((1 / nearness_[at] - 1 / scene[at]) / veil - 1, 0.0, 1.0);
            if (!(weight > 0)) continue;
          }
          if (owner != shaded) colour = shade(instance, facet(owner), camera_.ray(x, y), 1 / nearness_[at], pixel);
          shaded = owner;
          sum = sum + weight * colour;
          cover += weight;
        }
        if (!shaded) continue;
        std::uint8_t* rgb = picture + 3 * pixel;
        for (const double channel : {sum.x, sum.y, sum.z}) {
          *rgb = static_cast<std::uint8_t>(std::min(255.0, std::max(0.0, channel + (1 - cover) * *rgb + 0.5)));
          ++rgb;
        }
      }
    }
  }

 private:
  struct Drawn {
    std::uint32_t instance, face, facet;  // `facet` counts from 1, and is 0 until it is shaded
  };
  template <class T>
  using Buffer = std::unique_ptr<T[], void (*)(void*)>;

  // calloc, since the pages of a large picture that nothing is drawn on then take no memory.
  template <class T>
  Buffer<T> zeros() const {
    void* memory = std::calloc(std::size_t(camera_.width) * camera_.height, sizeof(T));
    if (!memory) throw std::bad_alloc();
    return {static_cast<T*>(memory), std::free};
  }

  void add(std::uint32_t index, std::uint32_t face, const std::vector<Point>& points,
           const std::vector<Point>& projected) {
    const std::uint32_t owner = drawn_.size() + 1;
    bool touched = false;
    const auto keep_nearer = [&](int row, int first, int end, float z, float slope) {
      const std::size_t start = std::size_t(row) * camera_.width + first;
      float* nearness = &nearness_[start];
      std::uint32_t* owners = &owners_[start];
      for (int i = 0; i < end - first; ++i) {
        const float own = z + i * slope, other = nearness[i];
        const std::uint32_t nearer = -std::uint32_t(own > other);
        owners[i] = (owner & nearer) | (owners[i] & ~nearer);
        nearness[i] = std::max(other, own);
      }
      touched = true;
      left_ = std::min(left_, first), right_ = std::max(right_, end);
      top_ = std::min(top_, row), bottom_ = std::max(bottom_, row + 1);
    };
    const Instance& mesh = meshes_[index];
    const std::int32_t a = mesh.faces[3 * face], b = mesh.faces[3 * face + 1], c = mesh.faces[3 * face + 2];
    if (std::min({points[a].z, points[b].z, points[c].z}) >= camera_.near) {
      scan(projected[a], projected[b], projected[c], mesh.closed, camera_.width, camera_.height, keep_nearer);
    } else {
      camera_.scan_clipped({points[a], points[b], points[c]}, mesh.closed, keep_nearer);
    }
    if (touched) drawn_.push_back({index, face, 0});
  }

  const Facet& facet(std::uint32_t owner) {
    Drawn& drawn = drawn_[owner - 1];
    if (!drawn.facet) {
      facets_.emplace_back(meshes_[drawn.instance], meshes_[drawn.instance].faces + 3 * drawn.face);
      drawn.facet = facets_.size();
    }
    return facets_[drawn.facet - 1];
  }

  const Pinhole camera_;
  const std::vector<Instance>& meshes_;
  Buffer<float> nearness_;
  Buffer<std::uint32_t> owners_;  // in `drawn_`, from 1
  std::vector<Drawn> drawn_;
  std::vector<Facet> facets_;
  int left_ = camera_.width, right_ = 0, top_ = camera_.height, bottom_ = 0;  // of the samples that were drawn on
};

}  // namespace surefoot::raster
