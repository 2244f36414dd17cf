#include "wire/tcp/connection.hpp"

#include <fcntl.h>
#include <openssl/rand.h>

#include <algorithm>
#include <boost/asio/read.hpp>
#include <boost/asio/write.hpp>

namespace gruppetto::tcp {
namespace {

constexpr std::string_view key_name = "gruppetto";

int network_slot() {
    static const int slot = SSL_CTX_get_ex_new_index(0, nullptr, nullptr, nullptr, nullptr);
    return slot;
}

unsigned copy_key(SSL* tls, unsigned char* out, unsigned room) {
    const Bytes& key =
        static_cast<Network*>(SSL_CTX_get_ex_data(SSL_get_SSL_CTX(tls), network_slot()))->key;
    if (key.size() > room) return 0;
    std::ranges::copy(key, out);
    return static_cast<unsigned>(key.size());
}

asio::ssl::context make_context(Network::Side side) {
    // Its handler would free what the master's thread still uses while the program exits.
    OPENSSL_init_ssl(OPENSSL_INIT_NO_ATEXIT, nullptr);
    const bool is_master = side == Network::Side::master;
    asio::ssl::context context(is_master ? asio::ssl::context::tlsv13_server
                                         : asio::ssl::context::tlsv13_client);
    SSL_CTX* const tls = context.native_handle();
    SSL_CTX_set_ciphersuites(tls, "TLS_AES_128_GCM_SHA256");
    SSL_CTX_set_num_tickets(tls, 0);
    if (is_master) {
        SSL_CTX_set_psk_server_callback(
            tls, [](SSL* peer, const char*, unsigned char* key, unsigned room) {
                return copy_key(peer, key, room);
            });
        return context;
    }
    // No certificate is trusted, so only the key can prove the master.
    context.set_verify_mode(asio::ssl::verify_peer);
    SSL_CTX_set_psk_client_callback(tls, [](SSL* peer, const char*, char* name, unsigned name_room,
                                            unsigned char* key, unsigned room) {
        name[key_name.copy(name, name_room - 1)] = '\0';
        return copy_key(peer, key, room);
    });
    return context;
}

}  // namespace

void close_on_exec(int socket) {
    fcntl(socket, F_SETFD, FD_CLOEXEC);
}

Bytes random_bytes(std::size_t count) {
    Bytes bytes(count, '\0');
    if (RAND_bytes(reinterpret_cast<unsigned char*>(bytes.data()), static_cast<int>(count)) != 1)
        throw std::runtime_error("OpenSSL has no random numbers for a key");
    return bytes;
}

Network::Network(Side side) : tls(make_context(side)) {
    SSL_CTX_set_ex_data(tls.native_handle(), network_slot(), this);
}

void Network::poll() {
    constexpr int most_handlers = 64;
    if (io.stopped()) io.restart();
    for (int count = 0; count < most_handlers && arrived.empty() && io.poll_one() > 0;) ++count;
}

std::optional<Frame> Network::take_arrived() {
    if (arrived.empty()) return std::nullopt;
    Frame frame = std::move(arrived.front());
    arrived.pop_front();
    return frame;
}

void Connection::dial(const asio::ip::tcp::endpoint& master, std::function<void()> when_secure) {
    Socket& socket = stream_.next_layer();
    socket.async_connect(
        master, [self = shared_from_this(), then = std::move(when_secure)](const ErrorCode& error) {
            if (error || !self->is_open_) return self->close();
            self->shake_hands(asio::ssl::stream_base::client, then);
        });
    close_on_exec(socket.native_handle());
}

void Connection::answer(std::function<void()> when_secure) {
    close_on_exec(stream_.next_layer().native_handle());
    shake_hands(asio::ssl::stream_base::server, std::move(when_secure));
}

void Connection::shake_hands(asio::ssl::stream_base::handshake_type role,
                             std::function<void()> when_secure) {
    ErrorCode ignored;
    stream_.next_layer().set_option(asio::ip::tcp::no_delay(true), ignored);
    stream_.async_handshake(
        role, [self = shared_from_this(), then = std::move(when_secure)](const ErrorCode& error) {
            if (!self->is_open_) return;
            if (!error) return then();
            // An agent closes the routes that were slower than another.
            const bool is_tls_error = error.category() == asio::error::get_ssl_category();
            self->close(is_tls_error ? "it does not have the run's key" : "");
        });
}

void Connection::greet(const Greeting& greeting) {
    output_ = encode(greeting);
    write();
}

void Connection::await_greeting(std::function<void(const Greeting&)> when_greeted) {
    input_.resize(Greeting::size);
    asio::async_read(stream_, asio::buffer(input_),
                     [self = shared_from_this(), then = std::move(when_greeted)](
                         const ErrorCode& error, std::size_t) {
                         if (error || !self->is_open_) return self->close();
                         then(decode<Greeting>(self->input_));
                     });
}

void Connection::carry(int peer, FrameStream& stream) {
    constexpr std::size_t largest_tls_record = 16'384;
    peer_ = peer;
    frames_ = &stream;
    last_heard_ = steady_now();
    input_.resize(largest_tls_record);
    read();
    if (output_.empty()) write();
}

// A write is done in steps, and the caller may not be back for milliseconds.
void Connection::push() {
    if (!is_open_ || frames_ == nullptr) return;
    if (output_.empty()) write();
    constexpr int most_steps = 32;
    if (network_.io.stopped()) network_.io.restart();
    for (int step = 0; step < most_steps && !output_.empty() && network_.io.poll_one() > 0;) ++step;
}

void Connection::write() {
    if (frames_ != nullptr) frames_->take_output(output_);
    if (output_.empty()) return;
    asio::async_write(stream_, asio::buffer(output_),
                      [self = shared_from_this()](const ErrorCode& error, std::size_t) {
                          self->output_.clear();
                          if (error || !self->is_open_) return self->close();
                          self->write();
                      });
}

void Connection::read() {
    stream_.async_read_some(asio::buffer(input_), [self = shared_from_this(), this](
                                                      const ErrorCode& error, std::size_t size) {
        if (error || !is_open_) return close();
        last_heard_ = steady_now();
        try {
            frames_->accept({input_.data(), size}, [this](Bytes frame) {
                network_.arrived.push_back({peer_, std::move(frame)});
            });
        } catch (const DecodeError& fault) {
            network_.arrived.push_back({peer_, fault.what(), Frame::Kind::left});
            return close();
        }
        read();
    });
}

void Connection::close(std::string_view why) {
    if (!std::exchange(is_open_, false)) return;
    complaint_ = why;
    ErrorCode ignored;
    stream_.next_layer().close(ignored);
}

}  // namespace gruppetto::tcp
