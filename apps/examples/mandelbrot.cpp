// Draws the Mandelbrot set in tiles, as a greyscale PGM image.
// Shows uneven tasks. The kernel counts iterations, not pixels, so that the worker with a costly
// tile does not look slow; as their total is unknown, it calls tick() and not progress().
#include <algorithm>
#include <cmath>
#include <fstream>
#include <gruppetto/gruppetto.hpp>
#include <iostream>

#include "arguments.hpp"

constexpr double left_edge = -2.1, top_edge = 1.35, span = 2.7;
constexpr int tile_size = 128;

struct Tile {
    int left, top, right, bottom;
};

struct Picture {
    int size;
    int most_iterations;
};

using Shades = std::vector<unsigned char>;

int iterations_to_escape(double cx, double cy, int most) {
    int count = 0;
    for (double x = 0, y = 0; count < most && x * x + y * y <= 4; ++count) {
        const double next_x = x * x - y * y + cx;
        y = 2 * x * y + cy;
        x = next_x;
    }
    return count;
}

Shades render(const Tile& tile, const Picture& picture, gruppetto::Task& task) {
    const double pixel = span / picture.size;
    Shades shades;
    for (int row = tile.top; row < tile.bottom; ++row) {
        for (int column = tile.left; column < tile.right; ++column) {
            const int count =
                iterations_to_escape(left_edge + (column + 0.5) * pixel,
                                     top_edge - (row + 0.5) * pixel, picture.most_iterations);
            const double shade =
                count == picture.most_iterations ? 0 : 255.0 * count / (count + 9.0);
            shades.push_back(static_cast<unsigned char>(shade));
            task.tick(static_cast<std::uint64_t>(count));
        }
    }
    return shades;
}

int main(int argc, char** argv) {
    constexpr auto usage = "mandelbrot [PIXELS_A_SIDE [ITERATIONS [IMAGE.pgm]]]";
    const int size = size_argument(argc, argv, 1, 1024, usage);
    const int iterations = size_argument(argc, argv, 2, 5000, usage);
    const char* path = argc > 3 ? argv[3] : "mandelbrot.pgm";
    gruppetto::Farm farm(argc, argv, {.idempotent = true});

    std::vector<Tile> tiles;
    for (int top = 0; top < size; top += tile_size) {
        for (int left = 0; left < size; left += tile_size) {
            tiles.push_back(
                {left, top, std::min(left + tile_size, size), std::min(top + tile_size, size)});
        }
    }
    const std::vector<Shades> rendered = farm.map<render>(tiles, Picture{size, iterations});

    std::vector<Shades> rows(static_cast<std::size_t>(size));
    for (std::size_t index = 0; index < tiles.size(); ++index) {
        const Tile& tile = tiles[index];
        const int width = tile.right - tile.left;
        auto row = rows.begin() + tile.top;
        for (auto from = rendered[index].begin(); from != rendered[index].end(); from += width) {
            row->insert(row->end(), from, from + width);
            ++row;
        }
    }

    std::ofstream image(path, std::ios::binary);
    image << "P5 " << size << ' ' << size << " 255\n";
    double black = 0;
    for (const Shades& row : rows) {
        image.write(reinterpret_cast<const char*>(row.data()), size);
        black += static_cast<double>(std::count(row.begin(), row.end(), 0));
    }
    if (!image.flush()) {
        std::cerr << "cannot write " << path << '\n';
        return 1;
    }
    std::cout << "wrote " << path << "; the set's area is about "
              << black * std::pow(span / size, 2) << '\n';
}
