// Kernels with all kinds of values. The first argument names what to run.
#include <gruppetto/gruppetto.h>
#include <unistd.h>
#include <bitset>
#include <csignal>
#include <fstream>
#include <gruppetto/eigen.hpp>
#include <iostream>
#include <numeric>

struct Body {
    std::string name;
    Eigen::Vector3d position;
    std::vector<double> masses;
    std::optional<int> charge;
};

class Spectrum {
public:
    Spectrum() = default;
    explicit Spectrum(Eigen::VectorXd counts) : counts_(std::move(counts)) {}
    double total() const { return gain_ * counts_.sum(); }

    template <class Archive>
    void serialize(Archive& archive, unsigned /*version*/) {
        archive& counts_;
        archive& gain_;
    }

private:
    Eigen::VectorXd counts_;
    double gain_ = 1;
};

using RowMajor = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

struct Particle {
    Eigen::Vector3d position;
    double mass;
};

struct Zoo {
    Eigen::Matrix<double, 2, 3> fixed;
    Eigen::Matrix3Xi wide;
    RowMajor by_rows;
    Eigen::RowVectorXcd waves;
    Eigen::ArrayXXd empty;
    Eigen::Matrix<long double, Eigen::Dynamic, Eigen::Dynamic, 0, 4, 4> bounded;
    Eigen::Quaterniond turn;
    Eigen::Affine3d frame;
    std::vector<Particle> particles;
    Eigen::AngleAxisd spin;
    Eigen::Rotation2Df tilt;
    Eigen::Translation3d shift;
    Eigen::DiagonalMatrix<double, Eigen::Dynamic> scales;
};

static_assert(gruppetto::detail::Numbers<std::vector<Particle>>);

template <class Dense>
Dense counting(Eigen::Index rows, Eigen::Index columns) {
    Dense dense(rows, columns);
    for (Eigen::Index index = 0; index < dense.size(); ++index)
        dense(index / columns, index % columns) = static_cast<typename Dense::Scalar>(index);
    return dense;
}

Zoo make_zoo(int width) {
    Zoo zoo{counting<Eigen::Matrix<double, 2, 3>>(2, 3),
            counting<Eigen::Matrix3Xi>(3, width),
            counting<RowMajor>(2, 2),
            Eigen::RowVectorXcd(width),
            Eigen::ArrayXXd(0, 7),
            counting<decltype(Zoo::bounded)>(3, 2),
            {4, 1, 2, 3},
            {},
            {{{1, 2, 3}, 4}, {{5, 6, 7}, 8}},
            {0.5, Eigen::Vector3d::UnitY()},
            Eigen::Rotation2Df(0.25F),
            {7, 8, 9},
            Eigen::Vector2d(2, 3).asDiagonal()};
    zoo.waves.fill({1, -2});
    zoo.frame.matrix() = counting<Eigen::Matrix4d>(4, 4);
    return zoo;
}

Zoo echo(const Zoo& zoo) {
    return zoo;
}

template <class Dense>
void print(const Dense& dense) {
    std::cout << dense.rows() << 'x' << dense.cols();
    for (Eigen::Index index = 0; index < dense.size(); ++index)
        std::cout << ' ' << dense(index / dense.cols(), index % dense.cols());
    std::cout << '\n';
}

void show_zoo(gruppetto::Farm& farm) {
    const Zoo zoo = farm.map<echo>({make_zoo(1), make_zoo(2)})[1];
    std::apply([](const auto&... dense) { (print(dense), ...); },
               std::tie(zoo.fixed, zoo.wide, zoo.by_rows, zoo.waves, zoo.empty, zoo.bounded,
                        zoo.turn.coeffs(), zoo.frame.matrix(), zoo.particles[1].position,
                        zoo.spin.axis(), zoo.shift.vector(), zoo.scales.diagonal()));
    std::cout << zoo.spin.angle() << ' ' << zoo.tilt.angle() << '\n';
}

struct Measured {
    int run;
    Spectrum spectrum;
};

double total(const Measured& measured) {
    return measured.spectrum.total();
}

// Fails for a negative charge, by a crash if it is -2.
Eigen::VectorXd weigh(const Body& body) {
    if (body.charge == -2) std::raise(SIGKILL);
    if (body.charge.value_or(0) < 0 && !std::filesystem::exists("mended"))
        throw std::runtime_error("no such ion");
    Eigen::VectorXd weights(body.masses.size());
    std::copy(body.masses.begin(), body.masses.end(), weights.data());
    return weights;
}

void weigh_bodies(gruppetto::Farm& farm, int charge) {
    farm.try_map<weigh>({{"water", {1, 2, 3}, {16, 1, 1}, {}},
                         {"odd\n\x1b[2J", {0.5, 0, 0}, std::vector(20, 1.0), charge},
                         {"größe", {4, 5, 6}, {}, 2}});
}

enum class Phase : std::uint8_t { solid, liquid };
struct Setting {
    char label[6];
    double temperature;
    Phase phase;
    bool is_quenched;
    std::optional<float> field;
    std::array<std::int16_t, 2> cells;
    std::bitset<16> flags{258};
};

using Mixed = std::tuple<std::string, std::string, std::vector<std::string>,
                         std::variant<int, std::string>, std::map<int, double>>;

Mixed mix(const Setting& setting) {
    if (setting.is_quenched) return {{"a\0b", 3}, "\xFF", {"x", "y"}, "word", {{1, 0.5}, {2, 1.5}}};
    return {"", "plain", {"z"}, 7, {}};
}

long square(int number) {
    return long{number} * number;
}

std::vector<double> repeat(int count) {
    std::vector<double> numbers(static_cast<std::size_t>(count), count);
    return numbers;
}

double add_up(const std::vector<double>& numbers) {
    if (numbers[0] < 0) throw std::runtime_error("negative");
    return std::accumulate(numbers.begin(), numbers.end(), 0.0);
}

auto doubled(const Eigen::Vector2d& point) {
    return 2 * point;
}

double project(const Eigen::Ref<const Eigen::VectorXd>& point,
               const Eigen::Ref<const Eigen::MatrixXd>& table) {
    return (table.topRows(2) * point).sum();
}

void use_expressions(gruppetto::Farm& farm) {
    const auto table = counting<Eigen::MatrixXd>(2, 3);
    print(farm.map<doubled>(table.colwise())[2]);
    print(farm.submit<doubled>(table.col(0) + table.col(1)).get());
    std::cout << farm.submit<project>(table.row(1).transpose(), table * 2).get() << '\n';
}

// Whether the middle of the table lies in a mapped file, and not in this process's own pages.
bool is_in_place(int /*input*/, const Eigen::MatrixXd& table) {
    const auto middle = reinterpret_cast<std::uintptr_t>(&table(0, table.cols() / 2));
    std::ifstream maps("/proc/self/maps");
    for (std::string line; std::getline(maps, line);) {
        if (middle < std::stoull(line.substr(line.find('-') + 1), nullptr, 16))
            return line.find('/') != std::string::npos &&
                   table == counting<Eigen::MatrixXd>(600, 500);
    }
    return false;
}

void chain_squares(gruppetto::Farm& farm, int count) {
    std::vector<int> numbers(static_cast<std::size_t>(count));
    std::iota(numbers.begin(), numbers.end(), 0);
    farm.for_each<square>(numbers, [](int, long) {});
    farm.submit<add_up>(farm.submit<repeat>(2)).get();
}

struct Potential {
    virtual ~Potential() = default;
    virtual double at(double /*x*/) const { return 0; }
    void serialize(auto& /*archive*/, unsigned /*version*/) {}
};
struct Harmonic : Potential {
    double at(double x) const override { return x * x; }
};

template <class Taken>
double energy(double x, const Taken& potential) {
    return potential.at(x);
}

void slice_potentials(gruppetto::Farm& farm) {
    const Harmonic harmonic;
    const Potential& base = harmonic;
    const auto attempt = [](auto call) {
        try {
            std::cout << call() << '\n';
        } catch (const std::invalid_argument& error) {
            std::cout << error.what() << '\n';
        }
    };
    attempt([&] { return farm.map<energy<Potential>>({3}, harmonic)[0]; });
    attempt([&] { return farm.map<&Potential::at>({3}, base)[0]; });
    attempt([&] { return farm.submit<energy<Potential>>(3, base).get(); });
    attempt([&] { return farm.share(base)->at(3); });
    attempt([&] { return farm.map<energy<Harmonic>>({3}, harmonic)[0]; });
}

// The first task is the last to end, as it waits for a file that is made after the second.
void call_lambdas(gruppetto::Farm& farm) {
    const auto wait = [](int x) {
        while (!std::filesystem::exists("second")) usleep(1000);
        return x;
    };
    const auto negate = [](int x) { return -x; };
    const auto first = farm.submit<wait>(1);
    farm.submit<negate>(2).get();
    std::ofstream("second").close();
    first.get();
}

int first_byte(const void* input, void* result, const void* /*shared*/) {
    std::memcpy(result, input, 1);
    return 0;
}

// One kernel of C, with inputs of two sizes.
int map_bytes() {
    std::array<char, 2> results{};
    return gruppetto_register("first/byte", first_byte) + gruppetto_start(nullptr, nullptr) +
           gruppetto_map(first_byte, 2, "abcd", 2, results.data(), 1, nullptr, 0, nullptr) +
           gruppetto_map(first_byte, 1, "xyz", 3, results.data(), 1, nullptr, 0, nullptr);
}

int main(int argc, char** argv) {
    const std::string_view mode = argv[1];
    if (mode == "bytes") return map_bytes();
    gruppetto::Farm farm(argc, argv);
    const int number = argc > 2 ? std::stoi(argv[2]) : 0;
    if (mode == "zoo") show_zoo(farm);
    if (mode == "expressions") use_expressions(farm);
    if (mode == "table")
        std::cout << farm.map<is_in_place>({1}, counting<Eigen::MatrixXd>(600, 500))[0] << '\n';
    if (mode == "sliced") slice_potentials(farm);
    if (mode == "lambdas") call_lambdas(farm);
    if (mode == "chain") chain_squares(farm, number);
    if (mode == "bodies") weigh_bodies(farm, number);
    if (mode == "squares") {
        std::vector<int> numbers(static_cast<std::size_t>(number));
        std::iota(numbers.begin(), numbers.end(), 0);
        farm.map<square>(numbers);
    }
    if (mode == "repeat") farm.map<repeat>({1, 1000, 2});
    if (mode == "settings") {
        farm.map<mix>({{"hot", 300.5, Phase::liquid, true, {}, {1, -2}},
                       {"cold", 4, Phase::solid, false, 2.5F, {3, 4}}});
    }
    if (mode == "spectra") {
        for (const int run : {1, 2})
            std::cout << farm.submit<total>({run, Spectrum(Eigen::Vector2d(run, 10))}).get()
                      << '\n';
    }
    if (mode == "large") {
        std::vector<std::vector<double>> inputs(3, std::vector<double>(200'000));
        for (std::size_t index = 0; index < inputs.size(); ++index)
            std::iota(inputs[index].begin(), inputs[index].end(), 1 - static_cast<double>(index));
        farm.try_map<add_up>(inputs);
    }
}
