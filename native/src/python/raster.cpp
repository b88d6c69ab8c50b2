// The renderer's inner loops. `scene` is the nearness, 1 / depth, of what is drawn so far at each sample.
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <array>
#include <tuple>

#include "raster/shading.h"

namespace py = pybind11;

namespace surefoot::raster {
namespace {

template <class T>
using Array = py::array_t<T, py::array::c_style>;
using Mesh = std::tuple<Array<float>, Array<float>, Array<std::int32_t>, bool>;  // vertices, normals, faces, closed
using Triple = std::array<double, 3>;

Point point_of(const Triple& xyz) { return {xyz[0], xyz[1], xyz[2]}; }

void require_shape(const py::array& array, std::initializer_list<py::ssize_t> shape) {
  if (!std::equal(shape.begin(), shape.end(), array.shape(), array.shape() + array.ndim())) {
    throw py::value_error("the rasteriser's arrays do not fit each other.");
  }
}

// From the 3 x 4 matrix.
Transform transform_of(const double* m) {
  return {{m[0], m[4], m[8]}, {m[1], m[5], m[9]}, {m[2], m[6], m[10]}, {m[3], m[7], m[11]}};
}

std::vector<Instance> instances_of(const std::vector<Mesh>& meshes, const Array<double>& transforms) {
  require_shape(transforms, {py::ssize_t(meshes.size()), 3, 4});
  std::vector<Instance> instances;
  for (const auto& [vertices, normals, faces, closed] : meshes) {
    const py::ssize_t count = vertices.size() / 3, face_count = faces.size() / 3;
    require_shape(normals, {count, 3});
    const std::int32_t* indices = faces.data();
    int outside = 0;
    for (py::ssize_t i = 0; i < 3 * face_count; ++i) outside |= std::uint32_t(indices[i]) >= std::uint32_t(count);
    if (outside) throw py::value_error("a face names a vertex that its mesh lacks.");
    instances.push_back({vertices.data(), normals.data(), indices, std::size_t(count), std::size_t(face_count), closed,
                         transform_of(transforms.data(instances.size()))});
  }
  return instances;
}

// A picture in the making, on the caller's arrays.
class Canvas {
 public:
  Canvas(Array<std::uint8_t> picture, Array<float> scene, Array<std::uint8_t> exposure, double focal, double near,
         const std::array<Triple, 3>& world_axes, const Triple& sun)
      : picture_(picture), scene_(scene), exposure_(exposure), axes_(world_axes), sun_(point_of(sun)) {
    const py::ssize_t height = picture.shape(0), width = picture.shape(1);
    require_shape(picture, {height, width, 3});
    require_shape(exposure, {height, width});
    require_shape(scene, {kSamples * height, kSamples * width});
    camera_ = {int(kSamples * width), int(kSamples * height), kSamples * focal, near};
  }

  void draw_figures(const std::vector<Mesh>& meshes, const Array<double>& transforms, const Array<float>& colours,
                    double veil) {
    const FigureShader shader{point_of(axes_[2]), sun_};
    draw(meshes, transforms, colours, veil, [&](Point paint, const Facet& facet, Point ray, double, std::size_t) {
      return shader(paint, facet.normal(ray));
    });
  }

  void draw_terrain(const std::vector<Mesh>& meshes, const Array<double>& transforms, const Array<float>& colours,
                    const Triple& eye, const Triple& sky, double tile, double haze) {
    const TerrainShader shader{point_of(axes_[0]),
                               point_of(axes_[1]),
                               point_of(axes_[2]),
                               sun_,
                               point_of(sky),
                               eye[0],
                               eye[1],
                               tile,
                               haze,
                               kSamples / camera_.focal};
    std::uint8_t* exposure = exposure_.mutable_data();
    draw(meshes, transforms, colours, INFINITY,
         [&](Point paint, const Facet& facet, Point ray, double depth, std::size_t pixel) {
           exposure[pixel] = static_cast<std::uint8_t>(255 * shader.exposure(facet, depth));
           return shader(paint, facet, ray, depth);
         });
  }

  // Raises `mask` to the exposure of each pixel of the scene that the map's shapes hide from the sun.
  void add_shadows(Array<std::uint8_t> mask, const Array<float>& depths, const Array<double>& transform,
                   double border) {
    const int width = camera_.width / kSamples, height = camera_.height / kSamples;
    require_shape(mask, {height, width});
    require_shape(transform, {3, 4});
    require_shape(depths, {depths.shape(0), depths.shape(1)});
    const ShadowMap map{depths.data(), int(depths.shape(1)), int(depths.shape(0)), transform_of(transform.data()),
                        border};
    const float* scene = scene_.data();
    const std::uint8_t* exposure = exposure_.data();
    std::uint8_t* shadows = mask.mutable_data();
    const py::gil_scoped_release release;
    for (int row = 0; row < height; ++row) {
      for (int column = 0; column < width; ++column, ++shadows, ++exposure) {
        const int x = kSamples * column, y = kSamples * row;
        const double share = map.shadow(1 / scene[std::size_t(y) * camera_.width + x] * camera_.ray(x, y));
        *shadows = std::max(*shadows, static_cast<std::uint8_t>(share * *exposure));
      }
    }
  }

 private:
  template <class Shade>
  void draw(const std::vector<Mesh>& meshes, const Array<double>& transforms, const Array<float>& colours, double veil,
            Shade&& shade) {
    require_shape(colours, {py::ssize_t(meshes.size()), 4});
    const std::vector<Instance> instances = instances_of(meshes, transforms);
    std::uint8_t* picture = picture_.mutable_data();
    float* scene = scene_.mutable_data();
    const float* paints = colours.data();
    const py::gil_scoped_release release;
    Layer(camera_, instances).blend(picture, scene, paints, veil, [&](std::uint32_t instance, const auto&... rest) {
      return shade(point_at(paints + 4 * instance), rest...);
    });
  }

  Array<std::uint8_t> picture_;
  Array<float> scene_;
  Array<std::uint8_t> exposure_;
  std::array<Triple, 3> axes_;
  Point sun_;
  Pinhole camera_;
};

void cast_depths(Array<float> depths, const std::vector<Mesh>& meshes, const Array<double>& transforms) {
  const int height = depths.shape(0), width = depths.shape(1);
  require_shape(depths, {height, width});
  const std::vector<Instance> instances = instances_of(meshes, transforms);
  float* data = depths.mutable_data();
  const py::gil_scoped_release release;
  cast(instances, data, width, height);
}

}  // namespace
}  // namespace surefoot::raster

PYBIND11_MODULE(_raster, module) {
  using namespace surefoot::raster;
  module.attr("SAMPLES") = kSamples;
  module.def("cast_depths", &cast_depths, py::arg("depths").noconvert(), py::arg("meshes"), py::arg("transforms"));
  py::class_<Canvas>(module, "Canvas")
      .def(py::init<Array<std::uint8_t>, Array<float>, Array<std::uint8_t>, double, double,
                    const std::array<Triple, 3>&, const Triple&>(),
           py::arg("picture").noconvert(), py::arg("scene").noconvert(), py::arg("exposure").noconvert(),
           py::arg("focal"), py::arg("near"), py::arg("world_axes"), py::arg("sun"))
      .def("draw_figures", &Canvas::draw_figures)
      .def("draw_terrain", &Canvas::draw_terrain)
      .def("add_shadows", &Canvas::add_shadows, py::arg("mask").noconvert(), py::arg("depths"), py::arg("transform"),
           py::arg("border"));
}
