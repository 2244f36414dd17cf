// Eigen's types, known by their form. So no program pays for Eigen's headers that does not use
// them, and a type travels alike in all files of a program, whatever each includes.
#pragma once

#include <type_traits>

namespace gruppetto::detail {

constexpr int eigen_dynamic = -1;

// A Matrix or an Array.
template <class T>
constexpr bool is_eigen_dense = false;
template <template <class, int, int, int, int, int> class Dense, class Scalar, int... settings>
constexpr bool is_eigen_dense<Dense<Scalar, settings...>> =
    requires(Dense<Scalar, settings...>& dense) {
    dense.conservativeResize(1, 1);
    dense.innerStride();
};

template <class T>
concept EigenQuaternion = requires(T& rotation) {
    typename T::AngleAxisType;
    requires is_eigen_dense<typename T::Coefficients>;
    requires sizeof(T) == sizeof(typename T::Coefficients);
};
template <class T>
concept EigenTransform = requires(T& transform) {
    typename T::TranslationType;
    typename T::AffinePart;
    requires is_eigen_dense<typename T::MatrixType>;
    requires sizeof(T) == sizeof(typename T::MatrixType);
};
template <class T>
concept EigenTranslation = requires {
    typename T::IsometryTransformType;
    requires is_eigen_dense<typename T::VectorType>;
    requires sizeof(T) == sizeof(typename T::VectorType);
};
template <class T>
concept EigenDiagonal = is_eigen_dense<typename T::DiagonalVectorType> &&
                        std::is_default_constructible_v<T> &&
                        sizeof(T) == sizeof(typename T::DiagonalVectorType);
// No matrix holds all of it, so it travels only as one block, which long doubles do not.
template <class T>
concept EigenAngleAxis = requires(T& rotation) {
    requires EigenQuaternion<typename T::QuaternionType>;
    rotation.axis();
    requires std::is_same_v<typename T::Scalar, float> ||
        std::is_same_v<typename T::Scalar, double>;
    requires sizeof(T) == 4 * sizeof(rotation.angle());
};
// It is trivially copyable, and needs to be known only for the record.
template <class T>
concept EigenRotation2D = requires(T& rotation) {
    requires sizeof(T) == sizeof(rotation.smallestPositiveAngle());
};

template <class T>
concept EigenValue = is_eigen_dense<T> || EigenQuaternion<T> || EigenTransform<T> ||
    EigenTranslation<T> || EigenDiagonal<T> || EigenAngleAxis<T>;

// A sum, a block, a Map, a Ref and the like. A class derived from a Matrix is none.
template <class T>
concept EigenExpression = is_eigen_dense<typename T::PlainObject> && requires(T& expression) {
    requires !is_eigen_dense<std::remove_cvref_t<decltype(expression.derived())>>;
};

// Of the expressions, only a Ref<const M> can be given a matrix that has travelled, and cannot
// change it.
template <class T>
concept EigenConstRef = std::is_convertible_v<const typename T::PlainObject&, T> &&
    requires(T& view) {
    requires std::is_const_v<std::remove_pointer_t<decltype(view.data())>>;
};

// The Matrix or Array that holds all of the value.
template <class T>
auto& dense_in(T& value) {
    if constexpr (EigenQuaternion<std::remove_const_t<T>>) {
        return value.coeffs();
    } else if constexpr (EigenTransform<std::remove_const_t<T>>) {
        return value.matrix();
    } else if constexpr (EigenTranslation<std::remove_const_t<T>>) {
        return value.vector();
    } else if constexpr (EigenDiagonal<std::remove_const_t<T>>) {
        return value.diagonal();
    } else {
        return value;
    }
}

// The Matrix or Array whose bytes are those of the value.
template <class T>
struct DenseFor {
    using Type = std::remove_reference_t<decltype(detail::dense_in(std::declval<T&>()))>;
};
template <EigenAngleAxis T>
struct DenseFor<T> : DenseFor<typename T::QuaternionType> {};
template <class T>
using DenseIn = typename DenseFor<T>::Type;

// The count of elements tells all of a vector's shape.
template <class Dense>
constexpr bool stores_rows =
    Dense::RowsAtCompileTime == eigen_dynamic && !Dense::IsVectorAtCompileTime;
template <class Dense>
constexpr bool stores_columns =
    Dense::ColsAtCompileTime == eigen_dynamic && !Dense::IsVectorAtCompileTime;

}  // namespace gruppetto::detail
