// Six-dimensional vectors and inertias (Featherstone, Rigid Body Dynamics Algorithms, chapter 2).
//
// All of them have the world's axes and the root body's origin, so passing one from a body to its parent is a plain
// sum.
#pragma once

#include "math/vectors.h"

namespace surefoot {

template <class Lane>
struct Spatial {
  Vec3<Lane> angular, linear;

  friend Spatial operator+(const Spatial& a, const Spatial& b) { return {a.angular + b.angular, a.linear + b.linear}; }
  friend Spatial operator-(const Spatial& a, const Spatial& b) { return {a.angular - b.angular, a.linear - b.linear}; }
  friend Spatial operator*(const Spatial& a, Lane s) { return {a.angular * s, a.linear * s}; }
  const Lane& operator[](int i) const { return i < 3 ? angular[i] : linear[i - 3]; }
  Lane& operator[](int i) { return i < 3 ? angular[i] : linear[i - 3]; }
  void operator+=(const Spatial& b) { *this = *this + b; }
  void operator-=(const Spatial& b) { *this = *this - b; }
  friend Lane dot(const Spatial& a, const Spatial& b) { return dot(a.angular, b.angular) + dot(a.linear, b.linear); }
};

template <class Lane>
using Twist = Spatial<Lane>;  // a velocity, an acceleration or a joint's axis

template <class Lane>
using Wrench = Spatial<Lane>;  // a force, an impulse or a momentum

template <class Lane>
Vec3<Lane> velocity_at(const Twist<Lane>& twist, const Vec3<Lane>& point) {
  return twist.linear + cross(twist.angular, point);
}

template <class Lane>
Wrench<Lane> force_at(const Vec3<Lane>& force, const Vec3<Lane>& point) {
  return {cross(point, force), force};
}

// How fast a twist changes when it is carried along by the motion `carrier`.
template <class Lane>
Twist<Lane> carried(const Twist<Lane>& carrier, const Twist<Lane>& twist) {
  return {cross(carrier.angular, twist.angular),
          cross(carrier.angular, twist.linear) + cross(carrier.linear, twist.angular)};
}

// The inertia of a point mass about the origin, given its position and that times its mass.
template <class Lane>
Symmetric3<Lane> point_inertia(const Vec3<Lane>& point, const Vec3<Lane>& moment) {
  const Lane xx = point.x * moment.x, yy = point.y * moment.y, zz = point.z * moment.z;
  return {yy + zz, xx + zz, xx + yy, -point.x * moment.y, -point.x * moment.z, -point.y * moment.z};
}

template <class Lane>
struct RigidInertia {
  Lane mass;
  Vec3<Lane> centre;
  Symmetric3<Lane> about_centre;

  Wrench<Lane> momentum(const Twist<Lane>& twist) const {
    const Vec3<Lane> linear = velocity_at(twist, centre) * mass;
    return {about_centre * twist.angular + cross(centre, linear), linear};
  }

  // Newton's and Euler's equations: the wrench that gives the body this acceleration.
  Wrench<Lane> force(const Twist<Lane>& twist, const Twist<Lane>& acceleration) const {
    const Vec3<Lane> linear =
        (velocity_at(acceleration, centre) + cross(twist.angular, velocity_at(twist, centre))) * mass;
    const Vec3<Lane> spin = about_centre * acceleration.angular + cross(twist.angular, about_centre * twist.angular);
    return {spin + cross(centre, linear), linear};
  }
};

// Rigid bodies' inertias about the origin, where they simply add.
template <class Lane>
struct CompositeInertia {
  Lane mass;
  Vec3<Lane> moment;
  Symmetric3<Lane> about_origin;

  void operator+=(const RigidInertia<Lane>& body) {
    const Vec3<Lane> own = body.centre * body.mass;
    mass += body.mass, moment += own, about_origin += body.about_centre + point_inertia(body.centre, own);
  }

  friend Wrench<Lane> operator*(const CompositeInertia& m, const Twist<Lane>& twist) {
    return {m.about_origin * twist.angular + cross(m.moment, twist.linear),
            twist.linear * m.mass - cross(m.moment, twist.angular)};
  }
};

// The symmetric 6 x 6 matrix [angular, coupling; coupling^T, linear].
template <class Lane>
struct ArticulatedInertia {
  Symmetric3<Lane> angular;
  Mat3<Lane> coupling;
  Symmetric3<Lane> linear;

  friend Wrench<Lane> operator*(const ArticulatedInertia& m, const Twist<Lane>& twist) {
    return {m.angular * twist.angular + m.coupling * twist.linear,
            m.coupling.transposed_times(twist.angular) + m.linear * twist.linear};
  }

  void operator+=(const ArticulatedInertia& b) { angular += b.angular, coupling += b.coupling, linear += b.linear; }

  // Adds weight u u^T.
  void add_square(const Wrench<Lane>& u, Lane weight) {
    const Vec3<Lane>&a = u.angular, &l = u.linear, wa = a * weight, wl = l * weight;
    angular += {wa.x * a.x, wa.y * a.y, wa.z * a.z, wa.x * a.y, wa.x * a.z, wa.y * a.z};
    coupling += {wa * l.x, wa * l.y, wa * l.z};
    linear += {wl.x * l.x, wl.y * l.y, wl.z * l.z, wl.x * l.y, wl.x * l.z, wl.y * l.z};
  }
};

}  // namespace surefoot
