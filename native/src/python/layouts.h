// A world's state, parameters and outputs as numpy types, so that Python reaches them by field name.
#pragma once

#include <pybind11/numpy.h>

#include "model/outputs.h"
#include "model/state.h"

namespace surefoot {

// A packed structured type, built from the same calls that lay out a view of a table.
template <class Real>
class RowType {
 public:
  using Single = typename LaneOf<Real, 1>::type;

  template <class Item>
  void take(const char* name, Item*&, Index count) {
    fields_.append(pybind11::make_tuple(name, type_of(static_cast<const Item*>(nullptr)), pybind11::make_tuple(count)));
  }

  template <class Item>
  void take(Item*&, Index) {}  // an unnamed place, of no size

  template <class... Sizes>
  Index add(const char* name, Sizes... shape) {
    fields_.append(pybind11::make_tuple(name, pybind11::dtype::of<Real>(), pybind11::make_tuple(shape...)));
    return 0;
  }

  template <class View, class... More>
  static pybind11::dtype of(const Model<Real>& model, More... more) {
    RowType row;
    View(model, row, more...);
    return pybind11::dtype::from_args(row.fields_);
  }

 private:
  // A record's type, from its members' own offsets.
  template <class Record>
  struct Members {
    Record record{};
    pybind11::list names, formats, offsets;

    template <class Member, class Base>
    Members& with(const char* name, Member Base::* member) {
      names.append(name), formats.append(type_of(&(record.*member)));
      offsets.append(reinterpret_cast<char*>(&(record.*member)) - reinterpret_cast<char*>(&record));
      return *this;
    }
    operator pybind11::dtype() const { return {names, formats, offsets, sizeof(Record)}; }
  };

  static pybind11::dtype type_of(const Single*) { return pybind11::dtype::of<Real>(); }
  static pybind11::dtype type_of(const Vec3<Single>*) {
    return pybind11::dtype::from_args(pybind11::make_tuple(pybind11::dtype::of<Real>(), 3));
  }
  static pybind11::dtype type_of(const Vec3<Single> (*)[3]) {
    return pybind11::dtype::from_args(pybind11::make_tuple(pybind11::dtype::of<Real>(), pybind11::make_tuple(3, 3)));
  }

#define SUREFOOT_MEMBER(name) with(#name, &Record::name)
  template <class Record = Symmetric3<Single>>
  static pybind11::dtype type_of(const Symmetric3<Single>*) {
    return Members<Record>()
        .SUREFOOT_MEMBER(xx)
        .SUREFOOT_MEMBER(yy)
        .SUREFOOT_MEMBER(zz)
        .SUREFOOT_MEMBER(xy)
        .SUREFOOT_MEMBER(xz)
        .SUREFOOT_MEMBER(yz);
  }
  template <class Record = Wrench<Single>>
  static pybind11::dtype type_of(const Wrench<Single>*) {
    return Members<Record>().SUREFOOT_MEMBER(angular).SUREFOOT_MEMBER(linear);
  }
  template <class Record = RigidInertia<Single>>
  static pybind11::dtype type_of(const RigidInertia<Single>*) {
    return Members<Record>().SUREFOOT_MEMBER(mass).SUREFOOT_MEMBER(centre).SUREFOOT_MEMBER(about_centre);
  }
  template <class Record = Shape<Single>>
  static pybind11::dtype type_of(const Shape<Single>*) {
    return Members<Record>()
        .SUREFOOT_MEMBER(centre)
        .SUREFOOT_MEMBER(axis)
        .SUREFOOT_MEMBER(radius)
        .SUREFOOT_MEMBER(half_length)
        .SUREFOOT_MEMBER(side)
        .SUREFOOT_MEMBER(half_x)
        .SUREFOOT_MEMBER(half_y);
  }
  template <class Record = WarmStart<Single>>
  static pybind11::dtype type_of(const WarmStart<Single>*) {
    return Members<Record>().SUREFOOT_MEMBER(key).SUREFOOT_MEMBER(impulse);
  }
  template <class Record = Separation<Single>>
  static pybind11::dtype type_of(const Separation<Single>*) {
    return Members<Record>().SUREFOOT_MEMBER(key).SUREFOOT_MEMBER(normal);
  }
  template <class Record = LastSimplex<Single>>
  static pybind11::dtype type_of(const LastSimplex<Single>*) {
    return Members<Record>().SUREFOOT_MEMBER(key).SUREFOOT_MEMBER(first).SUREFOOT_MEMBER(second);
  }
#undef SUREFOOT_MEMBER

  pybind11::list fields_;
};

template <class Real>
pybind11::dict layouts_of(const Model<Real>& model) {
  using Row = RowType<Real>;
  pybind11::dict types;
  types["state"] = Row::template of<State<typename Row::Single>>(model);
  types["parameters"] = Row::template of<Parameters<typename Row::Single>>(model);
  types["measurements"] = Row::template of<MeasuredRows>(model);
  types["overlaps"] = Row::template of<OverlapRows>(model);
  types["dynamics"] = Row::template of<DynamicsRows>(model, ~0u);
  return types;
}

}  // namespace surefoot
