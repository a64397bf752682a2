#include "harness/worker/protocol.h"

#include <sys/socket.h>

#include <array>
#include <cstring>

namespace crosswire {
namespace {

constexpr size_t kMaxPacket = size_t{128} * 1024;

// A message with room for one descriptor.
struct Envelope {
  explicit Envelope(std::string& bytes) : data{bytes.data(), bytes.size()} {
    header.msg_iov = &data;
    header.msg_iovlen = 1;
    header.msg_control = control.data();
    header.msg_controllen = control.size();
  }

  iovec data;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control = {};
  msghdr header = {};
};

}  // namespace

std::pair<Fd, Fd> make_socket_pair() {
  std::array<int, 2> ends = {};
  checked(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()), "socketpair");
  return {Fd(ends[0]), Fd(ends[1])};
}

bool send_packet(int socket, const std::vector<std::string>& fields, int attached) {
  std::string bytes;
  for (const std::string& field : fields) bytes.append(field).push_back('\0');
  if (bytes.size() > kMaxPacket) throw std::length_error("a request is larger than 128 KiB");
  Envelope envelope(bytes);
  if (attached >= 0) {
    cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(sizeof attached);
    std::memcpy(CMSG_DATA(rights), &attached, sizeof attached);
  } else {
    envelope.header.msg_controllen = 0;
  }
  return TEMP_FAILURE_RETRY(sendmsg(socket, &envelope.header, MSG_NOSIGNAL)) >= 0;
}

std::optional<Packet> receive_packet(int socket) {
  std::string bytes(kMaxPacket, '\0');
  Envelope envelope(bytes);
  const ssize_t size = TEMP_FAILURE_RETRY(recvmsg(socket, &envelope.header, MSG_CMSG_CLOEXEC));
  if (size <= 0) return std::nullopt;
  bytes.resize(static_cast<size_t>(size));

  Packet packet;
  if (const cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header)) {
    int attached = -1;
    std::memcpy(&attached, CMSG_DATA(rights), sizeof attached);
    packet.attached = Fd(attached);
  }
  for (size_t at = 0; at < bytes.size(); at += packet.fields.back().size() + 1) {
    packet.fields.emplace_back(&bytes[at]);
  }
  return packet;
}

std::vector<std::string> encode(const Request& request) {
  std::vector fields{request.script, request.directory, std::to_string(request.timeout_seconds),
                     std::string(request.attached ? "attached" : ""),
                     std::to_string(request.command.size())};
  fields.insert(fields.end(), request.command.begin(), request.command.end());
  for (const auto& [name, value] : request.environment) fields.insert(fields.end(), {name, value});
  return fields;
}

std::vector<std::string> encode(const Ending& ending) {
  return {std::string(1, static_cast<char>(ending.kind)), std::to_string(ending.code),
          ending.output};
}

Request decode_request(const Packet& packet) {
  const auto& fields = packet.fields;
  Request request{fields.at(0),         {}, fields.at(1), std::stod(fields.at(2)), {},
                  !fields.at(3).empty()};
  size_t i = 5;
  while (request.command.size() < std::stoul(fields.at(4)))
    request.command.push_back(fields.at(i++));
  for (; i < fields.size(); i += 2) request.environment[fields[i]] = fields.at(i + 1);
  return request;
}

Ending decode_ending(const Packet& packet) {
  const auto& fields = packet.fields;
  Ending ending{static_cast<Ending::Kind>(fields.at(0).at(0)), std::stoi(fields.at(1)),
                fields.at(2)};
  for (size_t i = 3; i < fields.size(); ++i) ending.output.append(1, '\0').append(fields[i]);
  return ending;
}

}  // namespace crosswire
